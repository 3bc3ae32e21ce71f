import { MODES, type Mode } from "../../protocol/permission";
import type { UiContext } from "../context";
import { choiceCommand } from "./choice";

export function nextMode({ port, snapshot }: UiContext) {
  port.send({ type: "SetMode", mode: MODES[MODES.indexOf(snapshot.mode) + 1] ?? MODES[0] });
}

export const mode = choiceCommand<Mode>({
  name: "mode",
  description: "Choose what the agent may do without asking",
  values: {
    plan: "Only reads, and proposes a plan",
    ask: "Asks before each edit and command",
    auto: "Edits here, runs sandboxed commands, asks for the rest",
    full: "Never asks, even outside this folder",
  },
  current: (app) => app.snapshot.mode,
  set: (app, value) => app.port.send({ type: "SetMode", mode: value, remember: true }),
});
