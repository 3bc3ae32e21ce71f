import { UsageError } from "../../protocol/errors";
import { MODES } from "../../protocol/permission";
import type { UiContext } from "../context";
import type { Command } from "./command";

export function nextMode({ port, snapshot }: UiContext) {
  port.send({ type: "SetMode", mode: MODES[MODES.indexOf(snapshot.mode) + 1] ?? MODES[0] });
}

export const mode: Command = {
  name: "mode",
  description: "Choose what the agent may do without asking",
  run(app, argument) {
    if (argument === "") return nextMode(app);
    const chosen = MODES.find((name) => name === argument);
    if (!chosen) throw new UsageError(`There is no mode "${argument}". Choose one of ${MODES.join(", ")}.`);
    app.port.send({ type: "SetMode", mode: chosen });
  },
};
