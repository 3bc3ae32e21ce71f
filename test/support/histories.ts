import { expect } from "bun:test";
import * as fc from "fast-check";

const text = fc
  .tuple(fc.constantFrom("word ", "日本語", "😀", " ", "line\n"), fc.oneof(fc.nat(20), fc.nat(3000)))
  .map(([unit, times]) => unit.repeat(times));
const step = fc.record({
  content: text,
  calls: fc.array(fc.record({ body: text, output: text, broken: fc.boolean() }), { maxLength: 3 }),
});

/** Conversations as the turn machine logs them, with ids from 1. */
export const histories = fc
  .array(fc.record({ prompt: text, steps: fc.array(step, { maxLength: 5 }) }), { minLength: 1, maxLength: 5 })
  .map((turns) =>
    turns
      .flatMap(({ prompt, steps }, turn) => [
        { role: "user", content: `Task ${turn}: ${prompt}` },
        ...steps.flatMap(({ content, calls }) => [
          {
            role: "assistant",
            content,
            calls: calls.map(({ body, broken }, n) => ({
              id: `c${n}`,
              name: "write",
              arguments: JSON.stringify({ body }).slice(0, broken ? -2 : undefined),
            })),
          },
          ...calls.map(({ output }, n) => ({
            role: "tool",
            call_id: `c${n}`,
            name: "write",
            content: output,
            is_error: false,
          })),
        ]),
      ])
      .map((message, index) => ({ id: index + 1, ...message })),
  );

/** Each call is answered by the very next messages, and each result answers a call. */
export function expectPaired(messages) {
  let owed = [];
  for (const message of messages) {
    if (message.role === "tool") expect(message.call_id).toBe(owed.shift());
    else {
      expect(owed).toEqual([]);
      owed = (message.calls ?? []).map(({ id }) => id);
    }
  }
  expect(owed).toEqual([]);
}

/** What all three wire formats demand of a history. */
export function expectAcceptable(messages) {
  expectPaired(messages);
  expect(messages[0]?.role ?? "user").toBe("user");
  for (const { role, content, calls = [] } of messages) {
    expect(content.isWellFormed()).toBe(true);
    if (role !== "tool" && calls.length === 0) expect(content.trim()).not.toBe("");
    for (const call of calls) expect(JSON.parse(call.arguments)).toBeObject();
  }
}
