import type { App } from "../app";
import { nextMode } from "../commands/mode";
import { interrupt } from "./interrupt";

export type Binding = {
  /** As `chordOf` names them. */
  keys: string[];
  description: string;
  /** While this is false, the key goes to a later binding or to the prompt. */
  when?(app: App): boolean;
  run(app: App): void;
};

/** The first entry that matches wins. */
export const BINDINGS: Binding[] = [
  { keys: ["enter"], description: "Send; during a turn, steer", run: (app) => app.prompt.enter() },
  { keys: ["shift+enter", "alt+enter", "ctrl+j"], description: "New line", run: (app) => app.prompt.newLine() },
  {
    keys: ["esc"],
    description: "Interrupt the turn",
    when: (app) => app.snapshot.turn_in_flight,
    run: (app) => app.port.send({ type: "Cancel" }),
  },
  { keys: ["ctrl+c"], description: "Clear the draft or interrupt; again, quit", run: interrupt },
  { keys: ["ctrl+d"], description: "Quit", when: (app) => app.prompt.draft === "", run: (app) => app.quit() },
  { keys: ["shift+tab"], description: "Next mode", run: nextMode },
  { keys: ["pageup"], description: "Scroll back", run: (app) => app.transcript.scrollPages(-1) },
  { keys: ["pagedown"], description: "Scroll forward", run: (app) => app.transcript.scrollPages(1) },
];
