import { parseArgs } from "node:util";
import { UsageError } from "../protocol/errors";
import { COMMANDS, type Command, type Invocation, RUN, TUI } from "./commands";
import { FLAGS, type FlagName, type Flags } from "./flags";

export function parseCommandLine(args: string[]): Invocation & { command: Command } {
  const { values, positionals, tokens } = parseArgs({ args, options: FLAGS, strict: false, tokens: true });
  const first = tokens.find((token) => token.kind !== "option");
  const named = first?.kind === "positional" ? COMMANDS.find(({ name }) => name && name === first.value) : undefined;
  const command = values.print ? RUN : (named ?? TUI);
  const known: FlagName[] = [...command.flags, "help", "version"];
  const help = `See \`${["zesdex", command.name, "--help"].filter(Boolean).join(" ")}\`.`;

  for (const token of tokens) {
    if (token.kind !== "option") continue;
    const name = known.find((flag) => flag === token.name);
    if (!name) throw new UsageError(`${unknownFlag(token.rawName, token.name, known)} ${help}`);
    const missing = !token.value || (!token.inlineValue && /^--?[a-zA-Z]/.test(token.value));
    if (FLAGS[name].type === "string" && missing) throw new UsageError(`${token.rawName} needs a value. ${help}`);
    if (FLAGS[name].type === "boolean" && token.inlineValue)
      throw new UsageError(`${token.rawName} takes no value. ${help}`);
  }
  return { command, flags: values as Flags, words: positionals.slice(named === command ? 1 : 0) };
}

function unknownFlag(written: string, name: string, known: FlagName[]) {
  const owners = COMMANDS.filter(({ flags }) => flags.some((flag) => flag === name));
  if (owners.length > 0)
    return `${written} belongs to ${owners.map((o) => `\`${`zesdex ${o.name}`.trim()}\``).join(", ")}.`;
  const near = name.length > 2 ? known.find((flag) => flag.startsWith(name.slice(0, 3))) : undefined;
  return `Unknown flag ${written}. ${near ? `Did you mean --${near}?` : 'Put "--" before a prompt that starts with "-".'}`;
}
