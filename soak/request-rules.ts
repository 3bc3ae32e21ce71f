import assert from "node:assert/strict";
import type { SeenRequest } from "../test/support/scripted-model";

/** A history on any wire, as a list of `{ role, text }`, `{ role, call, args }` and `{ role, result }`. */
const PARTS = {
  "/v1/chat/completions": ({ messages }) =>
    messages.flatMap(({ role, content, tool_calls, tool_call_id }) => {
      if (role === "system" || role === "developer") return [];
      if (role === "tool") return { role, result: tool_call_id };
      return (
        tool_calls?.map(({ id, function: f }) => ({ role, call: id, args: f.arguments })) ?? { role, text: content }
      );
    }),
  "/v1/responses": ({ input }) =>
    input.flatMap(({ type, role, content, call_id, arguments: args }) => {
      if (type === "function_call") return { role: "assistant", call: call_id, args };
      if (type === "function_call_output") return { role: "tool", result: call_id };
      return role === "user" || role === "assistant" ? { role, text: content } : [];
    }),
  "/v1/messages": ({ messages }) =>
    messages.flatMap(({ role, content }) => {
      if (typeof content === "string" || content.length === 0) return { role, text: content };
      return content.flatMap(({ type, id, input, tool_use_id, text }) => {
        if (type === "tool_use") return { role, call: id, args: JSON.stringify(input) };
        if (type === "tool_result") return { role: "tool", result: tool_use_id };
        return type === "text" ? { role, text } : [];
      });
    }),
};

const isBlank = (text) => (Array.isArray(text) ? text.length === 0 : typeof text !== "string" || !text.trim());

/** Throws for a history that a provider would answer with a 400. */
export function checkRequest({ path, body }: Pick<SeenRequest, "path" | "body">) {
  const parts = PARTS[path](body);
  assert.equal(parts[0]?.role, "user", "a request does not start with the user");
  assert.notEqual(parts.at(-1).role, "assistant", "a request ends with the assistant");
  const made = new Set();
  const open = new Set();
  for (const part of parts) {
    if ("result" in part) assert(open.delete(part.result), `the result ${part.result} has no call`);
    else if ("call" in part) {
      assert(typeof part.call === "string" && part.call && !made.has(part.call), `the call id ${part.call} is not new`);
      assert.equal(JSON.parse(part.args)?.constructor, Object, "a call's arguments are not an object");
      made.add(part.call);
      open.add(part.call);
    } else {
      assert(!isBlank(part.text), "a request holds an empty message");
      assert(part.role === "assistant" || open.size === 0, `the call ${[...open]} has no result`);
    }
  }
  assert(open.size === 0, `the call ${[...open]} has no result`);
}
