import type { Effort } from "../../protocol/model";
import { choiceCommand } from "./choice";

export const effort = choiceCommand<Effort>({
  name: "effort",
  description: "Choose how hard the model reasons",
  values: {
    auto: "The provider decides",
    low: "Quickest and cheapest",
    medium: "For everyday work",
    high: "Slowest, for hard problems",
  },
  current: (app) => app.snapshot.effort,
  set(app, value) {
    app.port.send({ type: "SetEffort", effort: value });
    app.toast(`Effort is ${value}`);
  },
});
