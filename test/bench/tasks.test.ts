import { expect, test } from "bun:test";
import { join } from "node:path";
import { lay, passes } from "../../bench/tasks/folder";
import { TASKS } from "../../bench/tasks/tasks";
import { call, say } from "../support/model-server";
import { tempFolder } from "../support/temp";
import { newUser } from "../support/user";

test.each(TASKS)("the check of $name fails at first, and passes once it is solved", (task) => {
  const folder = tempFolder(task.files);
  expect(passes(task, folder)).toBe(false);
  lay(folder, task.solution);
  expect(passes(task, folder)).toBe(true);
});

test("a run reports what was solved, its steps, tokens and failed calls", async () => {
  const { model, env } = newUser();
  const edit = (old_string) => call("edit", { path: "config.json", old_string, new_string: "9090" });
  const usage = { tokens_in: 100, tokens_out: 7 };
  model.script(...[edit("8080"), edit("3117"), say("Done."), say("No.")].map((reply) => ({ ...reply, usage })));
  const script = join(import.meta.dir, "../../bench/tasks/run.ts");
  const output = await Bun.spawn([process.execPath, script, "json-setting", "new-file"], { env }).stdout.text();
  expect(
    output
      .trim()
      .split("\n")
      .slice(1)
      .map((line) => line.replace(/ +/g, " ")),
  ).toEqual(["json-setting 1/1 3 300 21 1 0.0%", "new-file 0/1 1 100 7 0 -", "all 1/2 4 400 28 1 0.0%"]);
});
