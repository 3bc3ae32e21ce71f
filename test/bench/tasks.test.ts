import { expect, test } from "bun:test";
import { lay, passes } from "../../bench/tasks/folder";
import { TASKS } from "../../bench/tasks/tasks";
import { tempFolder } from "../support/temp";

test.each(TASKS.map((task) => [task.name, task]))(
  "the check of %s fails at the start, and passes once it is solved",
  (_, task) => {
    const folder = tempFolder(task.files);
    expect(passes(task, folder)).toBe(false);
    lay(folder, task.solution);
    expect(passes(task, folder)).toBe(true);
  },
);
