import * as fs from "node:fs";
import { dirname, join } from "node:path";

const CHECK_SCOPE = `import { deepStrictEqual as equal } from "node:assert";
import { existsSync as exists, readFileSync } from "node:fs";
const read = (path) => readFileSync(path, "utf8");`;

/** Writes `files` into `folder`. `null` removes one. */
export function lay(folder, files) {
  fs.mkdirSync(folder, { recursive: true });
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    fs.mkdirSync(dirname(path), { recursive: true });
    if (content === null) fs.rmSync(path);
    else fs.writeFileSync(path, content);
  }
}

/** Runs the model's code in a process of its own, with no keys in its environment. */
export const passes = (task, cwd) =>
  Bun.spawnSync([process.execPath, "--no-install", "-e", `${CHECK_SCOPE}\n${task.check}`], {
    cwd,
    env: {},
    timeout: 10_000,
  }).success;
