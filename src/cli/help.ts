import { COMMANDS, type Command, TUI } from "./commands";
import { type FlagName, flagNamed } from "./flags";
import { columns } from "./table";

const usageOf = ({ name, usage }: Command) => ["zesdex", name, usage].filter(Boolean).join(" ");

function flagRow(name: FlagName) {
  const { short, value, about } = flagNamed(name);
  return [`${short ? `-${short},` : "   "} --${name} ${value ?? ""}`, about];
}

const section = (title: string, rows: string[][]) => `${title}\n${columns(rows).replace(/^/gm, "  ")}`;

export function helpFor(command: Command): string {
  const top = command === TUI;
  const shown = top ? COMMANDS : [command];
  const flags: FlagName[] = top ? [...command.flags, "print", "help", "version"] : [...command.flags, "help"];
  return [
    ...(top ? ["zesdex: a coding agent for the terminal that never loses work"] : []),
    section(
      "Usage",
      shown.flatMap((one) => [[usageOf(one)], [`    ${one.about}`]]),
    ),
    section("Flags", flags.map(flagRow)),
    section(
      "Examples",
      command.examples.map((example) => [example]),
    ),
  ].join("\n\n");
}
