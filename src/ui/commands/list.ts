import type { Command } from "./command";
import { mode } from "./mode";

export const COMMANDS: Command[] = [
  mode,
  { name: "quit", aliases: ["exit"], description: "Leave zesdex", run: (app) => app.quit() },
];
