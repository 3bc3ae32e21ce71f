import type { App } from "../app";

export type Command = {
  /** Without the slash. */
  name: string;
  aliases?: string[];
  description: string;
  /** `argument` is the trimmed rest of the text. What this throws or rejects with becomes a toast. */
  run(app: App, argument: string): void | Promise<void>;
};
