import * as fs from "node:fs";
import { dirname, join, sep } from "node:path";
import { messageOf } from "../protocol/errors";
import { type Frontmatter, parseFrontmatter, textField } from "../protocol/frontmatter";
import { decodeText, oneLine } from "../protocol/text";
import { isInside, type Place } from "../workspace/paths";
import { findRepository } from "../workspace/repository";

const LARGEST_BYTES = 256 * 1024;
const MOST_FILES = 500;

/** A skill or a custom command: a markdown file that `/NAME` turns into a prompt. */
export type PromptFile = {
  name: string;
  description: string;
  path: string;
  kind: "skill" | "command";
  /** A skill that only the user may invoke. */
  hidden: boolean;
};

type Candidate = Pick<PromptFile, "name" | "path" | "kind"> & {
  /** A project's file may not be a link to somewhere else. */
  bounds?: string;
};

const list = (folder: string, recursive = false) => {
  try {
    return fs.readdirSync(folder, { recursive, encoding: "utf8" }).sort().slice(0, MOST_FILES);
  } catch {
    return [];
  }
};

const skillsIn = (folder: string, bounds?: string): Candidate[] =>
  list(folder)
    .map((name) => ({ name, path: join(folder, name, "SKILL.md"), kind: "skill" as const, bounds }))
    .filter(({ path }) => fs.existsSync(path));

const commandsIn = (folder: string, bounds?: string): Candidate[] =>
  list(folder, true)
    .filter((file) => /\.md$/i.test(file))
    .map((file) => ({
      name: file.slice(0, -3).replaceAll(sep, ":"),
      path: join(folder, file),
      kind: "command",
      bounds,
    }));

/** The project's, nearest first, then the user's own. Of two with one name, the first counts. */
export async function findPromptFiles({ root, env }: Place, dataFolder: string) {
  const top = findRepository(root)?.root ?? root;
  const folders = [root];
  for (let folder = root; folder !== top; folder = dirname(folder)) folders.push(dirname(folder));
  const everythingIn = (folder: string, bounds?: string) => [
    ...[".zesdex", ".claude"].flatMap((name) => commandsIn(join(folder, name, "commands"), bounds)),
    ...[".agents", ".claude"].flatMap((name) => skillsIn(join(folder, name, "skills"), bounds)),
  ];
  const candidates = [
    ...folders.flatMap((folder) => everythingIn(folder, folder === env.HOME ? undefined : top)),
    ...commandsIn(join(dataFolder, "commands")),
    ...(env.HOME && !folders.includes(env.HOME) ? everythingIn(env.HOME) : []),
  ];

  const files = new Map<string, PromptFile>();
  const warnings: string[] = [];
  for (const candidate of candidates) {
    try {
      const file = await describe(candidate);
      if (!files.has(file.name)) files.set(file.name, file);
    } catch (error) {
      warnings.push(`Skipped ${candidate.path}: ${messageOf(error)}.`);
    }
  }
  return { files: [...files.values()], warnings };
}

async function describe({ name, path, kind, bounds }: Candidate): Promise<PromptFile> {
  if (bounds && !isInside(bounds, fs.realpathSync(path))) throw new Error("it links to a file outside the project");
  const parsed = await read(path);
  if (!parsed.body && (kind === "command" || !textField(parsed, "description"))) throw new Error("it has no body");
  const stated = kind === "skill" ? textField(parsed, "name") : undefined;
  return {
    name: (stated ?? name).replace(/[^\w:-]+/g, "-"),
    description:
      textField(parsed, "description") ?? oneLine(parsed.body.replace(/^#+ */, "").split("\n", 1).join(), 100),
    path,
    kind,
    hidden: textField(parsed, "disable-model-invocation")?.toLowerCase() === "true",
  };
}

function read(path: string): Promise<Frontmatter> {
  const stats = fs.statSync(path);
  if (!stats.isFile() || stats.size > LARGEST_BYTES)
    throw new Error(`it is not a file of at most ${LARGEST_BYTES / 1024} KB`);
  return parseFrontmatter(decodeText(fs.readFileSync(path)));
}

/** An argument may be quoted. */
export const argumentsIn = (text: string) =>
  [...text.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map(([bare, double, single]) => double ?? single ?? bare);

/** The prompt that `/NAME given` stands for. */
export async function expand({ path, kind }: PromptFile, given: string): Promise<string> {
  const { body } = await read(path);
  const words = argumentsIn(given);
  const first = path.includes(`${sep}.claude${sep}`) ? 0 : 1;
  let used = false;
  const text = body.replace(
    /\$ARGUMENTS(?:\[(\d+)\])?|\$(\d)(?![\d.,]\d|\d)/g,
    (whole, indexed?: string, position?: string) => {
      const value = position ? words[Number(position) - first] : indexed ? (words[Number(indexed)] ?? "") : given;
      used ||= value !== undefined;
      // With no such argument, it is more likely a piece of shell than a placeholder.
      return value ?? whole;
    },
  );
  const origin = kind === "skill" ? `Follow this skill. Its other files are in ${dirname(path)}.\n\n` : "";
  return origin + text + (used || !given ? "" : `\n\n${given}`);
}
