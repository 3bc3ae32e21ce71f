/** Needs a real model server, so it is not part of `bun test`. See docs/testing.md. */
import { expect, test } from "bun:test";
import { jsonLines, newUser } from "../support/user";

const { ZESDEX_LIVE_URL, ZESDEX_LIVE_MODEL, ZESDEX_LIVE_KEY = "", ZESDEX_LIVE_API = "chat" } = process.env;
if (!ZESDEX_LIVE_URL || !ZESDEX_LIVE_MODEL) throw new Error("Set ZESDEX_LIVE_URL and ZESDEX_LIVE_MODEL.");

async function give(task, files) {
  const user = newUser(files, { api: ZESDEX_LIVE_API, model: ZESDEX_LIVE_MODEL, temperature: 0 });
  const env = { OPENAI_BASE_URL: ZESDEX_LIVE_URL, OPENAI_API_KEY: ZESDEX_LIVE_KEY };
  const { stdout, stderr } = await user.zesdex(["run", "--json", "--max-steps", "6", task], { env });
  console.log(stdout + stderr);
  return { user, events: jsonLines(stdout) };
}

test("the model reads a file, and answers from it", async () => {
  const { events } = await give("Read config.txt and tell me the port number.", { "config.txt": "port = 7341\n" });
  expect(events).toContainEqual(expect.objectContaining({ type: "ToolResult", is_error: false }));
  expect(events.findLast((event) => event.type === "AssistantMessage").message.content).toContain("7341");
});

test("the model fixes a bug", async () => {
  const { user } = await give("add() in calc.js subtracts. Edit calc.js so that it adds.", {
    "calc.js": "export function add(a, b) {\n  return a - b;\n}\n",
  });
  expect((await import(`${user.repo}/calc.js`)).add(2, 3)).toBe(5);
});
