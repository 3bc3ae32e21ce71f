import { expect, test } from "bun:test";
import { call, say } from "../support/model-server";
import { openPort } from "../support/open-port";
import { newUser } from "../support/user";

const chunk = (fields) => `data: ${JSON.stringify(fields)}\n\n`;
const said = (content, finish_reason = null) => chunk({ choices: [{ index: 0, delta: { content }, finish_reason }] });

test("a small window gets a short prefix and short results, and a hidden tool still works", async () => {
  const user = newUser({ "long.txt": "a line\n".repeat(1900) }, { max_tokens: 8000 });
  user.model.script(call("read", { path: "long.txt" }), call("glob", { pattern: "*.txt" }), say("Done."));
  await user.turn("Go");
  const [{ body }] = user.model.requests;
  expect(body.tools.map((tool) => tool.function.name)).toEqual(["read", "write", "edit", "grep", "bash", "recall"]);
  expect(JSON.stringify(body).length / 4).toBeLessThan(700);
  const [page, names] = user.results();
  expect([page.length <= 6000, page.includes("offset="), names]).toEqual([true, true, "long.txt"]);
});

test("a path with invented folders, and a guessed old_string, get errors that say what is there", async () => {
  const user = newUser({ "calc.js": "return a - b;\n" });
  user.model.script(
    call("read", { path: "/home/user/calc.js" }),
    call("edit", { path: "calc.js", old_string: "subtract()", new_string: "add()" }),
    say("Ok."),
  );
  await user.turn("Go");
  expect(user.results()).toEqual([
    expect.stringContaining("Did you mean calc.js?"),
    expect.stringContaining("return a - b;"),
  ]);
});

test("llama.cpp's progress through a prompt is shown, and <think> tags become reasoning", async () => {
  const user = newUser();
  const { work, events } = await openPort(user, { provider: "llamacpp", model: "m", base_url: user.model.url });
  const progress = chunk({ choices: [], prompt_progress: { total: 2000, cache: 0, processed: 500, time_ms: 9000 } });
  user.model.script({
    raw: `${progress}${said("<thi")}${said("nk>Hm.</think>\n")}${said("Four.", "stop")}data: [DONE]\n\n`,
  });
  await work("Go");
  expect(user.model.requests[0].body.return_progress).toBe(true);
  expect(events).toContainEqual({ type: "Status", text: expect.stringMatching(/25%|500/) });
  expect(events.find(({ type }) => type === "AssistantMessage").message).toMatchObject({
    content: "Four.",
    reasoning: "Hm.",
  });
});

test.each([
  [8000, true],
  [100_000, false],
])("with a window of %d, a reply that is only a call's JSON is run: %p", async (max_tokens, isRun) => {
  const user = newUser({}, { max_tokens });
  user.model.script(say('{"name": "write", "arguments": {"path": "made", "content": "x"}}'), say("Done."));
  await user.turn("Go");
  expect(user.has("made")).toBe(isRun);
});
