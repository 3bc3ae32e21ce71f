import { expect, test } from "bun:test";
import { say, startModel } from "../support/model-server";
import { ask, chatStream, chunk, events, lastBody, user } from "./ask";

test.each([
  ["\n<think>a < b</think>\n\nYes <think>", "a < b", "Yes <think>"],
  ["<think>never closed </thi", "never closed </thi", ""],
  ["<thin ice", undefined, "<thin ice"],
  ["<thi", undefined, "<thi"],
  ["Use <think>x</think>", undefined, "Use <think>x</think>"],
])("%j is split into reasoning and text, however it arrives", async (written, reasoning, content) => {
  const server = startModel();
  for (const pieces of [[written], [...written]]) {
    server.script(chatStream(...pieces.map((piece) => ({ content: piece }))));
    const { message } = await ask(server);
    expect([message.reasoning, message.content]).toEqual([reasoning, content]);
  }
});

test("reasoning in tags goes back as it came", async () => {
  const server = startModel();
  server.script(say("<think>Hm.</think>\nYes."), say("Again."));
  const { message } = await ask(server);
  await ask(server, { messages: [user("Go"), message, user("More")] });
  expect(lastBody(server).messages[2].content).toBe("<think>Hm.</think>\nYes.");
});

test("only llama.cpp is asked for progress, which counts what is not cached", async () => {
  const server = startModel();
  const read = (processed) => ({ ...chunk({}), prompt_progress: { total: 1500, cache: 500, processed } });
  server.script(events(read(500), read(900), read(1500), chunk({ content: "Hi." }, "stop")), say("Hi."));
  const statuses = [];
  await ask(server, { provider: "llamacpp", onStatus: (text) => statuses.push(text) });
  await ask(server);
  expect(statuses).toEqual(["Reading the prompt: 0%", "Reading the prompt: 40%", ""]);
  expect(server.requests.map(({ body }) => body.return_progress)).toEqual([true, undefined]);
});
