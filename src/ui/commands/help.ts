import type { App } from "../app";
import { BINDINGS, type Binding } from "../keys/bindings";
import { section, table } from "../overlays/blocks";
import { openPager } from "../overlays/pager";
import { openPicker } from "../overlays/picker";
import type { Command } from "./command";
import { commandsOf } from "./list";

const PREFIXES = [
  ["/", "Run a command"],
  ["@", "Mention a file"],
  ["!", "Run a shell command yourself"],
];

const namesOf = ({ name, aliases = [] }: Command) => [name, ...aliases].map((word) => `/${word}`).join(", ");
const keysOf = ({ keys }: Binding) => keys.join(", ");

export function openHelp(app: App) {
  return openPager(app, {
    title: "Help",
    content: () => [
      section("Keys", table([...BINDINGS.map((binding) => [keysOf(binding), binding.description]), ...PREFIXES])),
      section("Commands", table(commandsOf(app.snapshot).map((command) => [namesOf(command), command.description]))),
    ],
  });
}

/** Every command, and every binding that would do something now. */
export function openPalette(app: App) {
  return openPicker(app, {
    title: "Commands",
    items: () => [
      ...commandsOf(app.snapshot).map((command) => ({
        label: namesOf(command),
        detail: command.description,
        run: () => command.run(app, ""),
      })),
      ...BINDINGS.filter((binding) => binding.when?.(app) ?? true).map((binding) => ({
        label: binding.keys[0] ?? "",
        detail: binding.description,
        run: () => binding.run(app),
      })),
    ],
    row: ({ label, detail }) => ({ label, detail }),
    choose: (entry) => entry.run(),
  });
}
