import type { ToolSpec } from "../protocol/message";
import { specOf } from "./spec";
import type { Tool } from "./tool";

/** bash can stand in for most of these, and the rest ask for more planning than a small model does. */
const HIDDEN = ["delete", "glob", "job", "todo", "fetch", "task", "memory"];

/** A few words for each tool, and the only arguments to offer: a small model fills in whatever it is shown. */
const SHORT: Record<string, { description: string; offered: string[] }> = {
  read: { description: "Read a file. Call this first when the task names a file.", offered: ["path", "offset"] },
  edit: {
    description: "Replace old_string, copied exactly from the file, with new_string.",
    offered: ["path", "old_string", "new_string"],
  },
  write: { description: "Create a new file.", offered: ["path", "content"] },
  grep: { description: "Find which files hold some text.", offered: ["pattern"] },
  bash: { description: "Run tests, or delete a file with rm. Not for changing files.", offered: ["command"] },
  recall: { description: "Bring back a removed message.", offered: ["id", "offset"] },
};

/** `tools` as a small model is told of them. A call is still checked against the whole list and the whole schema. */
export const shortSpecs = (tools: Tool[]) =>
  tools
    .filter(({ name }) => !HIDDEN.includes(name) && !name.startsWith("mcp__"))
    .map((tool) => shortened(specOf(tool)));

export const areShort = (specs: ToolSpec[]) =>
  specs.some(({ name, description }) => description === SHORT[name]?.description);

/** Only plain types are left, which every engine can turn into a grammar. */
function shortened(spec: ToolSpec): ToolSpec {
  const short = SHORT[spec.name];
  if (!short) return spec;
  const all = spec.parameters.properties as Record<string, { type: string }>;
  const properties = Object.fromEntries(short.offered.map((name) => [name, { type: all[name]?.type }]));
  return { name: spec.name, description: short.description, parameters: { ...spec.parameters, properties } };
}
