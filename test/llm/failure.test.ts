import { expect, test } from "bun:test";
import { startModel } from "../support/model-server";
import { ask, chunk, events, failureOf, KEY } from "./ask";

async function failureFor(reply, options = {}) {
  const server = startModel();
  server.script(reply);
  const failure = await failureOf(ask(server, options));
  expect(server.requests).toHaveLength(1);
  return failure;
}

test.each([408, 409, 429, 500, 503, 529])("status %d is transient, and is not retried here", async (status) => {
  const failure = await failureFor({ status, error: "Not now" });
  expect(failure).toEqual({ kind: "transient", message: expect.stringContaining(`${status}: Not now.`) });
});

test.each([
  [{ "retry-after-ms": "250", "retry-after": "9" }, 250],
  [{ "retry-after": "1.5" }, 1500],
  [{ "retry-after": "Wed, 01 Jan 2020 00:00:00 GMT" }, 0],
  [{ "retry-after": "soon" }, undefined],
])("the wait is read from %j", async (headers, wait) => {
  expect((await failureFor({ status: 429, headers })).retryAfterMs).toBe(wait);
});

test.each([
  [429, { code: "insufficient_quota" }],
  [429, { code: "project_spend_limit_exceeded" }],
  [429, { type: "enforced_spend_limit_reached" }],
  [402, {}],
])("having no credit is fatal: %d %j", async (status, labels) => {
  const failure = await failureFor({ status, error: { message: "Empty purse", ...labels } });
  expect(failure).toEqual({ kind: "fatal", message: expect.stringContaining("Empty purse. Add credit") });
});

test.each([
  [400, { error: { code: "context_length_exceeded", message: "Too much" } }, undefined],
  [400, { object: "error", message: "The maximum context length is 8192 tokens" }, 8192],
  [400, { error: { message: "prompt is too long: 210000 tokens > 200000 maximum" } }, 200_000],
  [400, { error: { message: "they exceed context limit: 199000 + 32000 > 200000" } }, 200_000],
  [500, { error: { type: "exceed_context_size_error", message: "No room", n_ctx: 4096 } }, 4096],
  [400, { error: "The prompt is greater than the context length" }, undefined],
  [400, [{ error: { message: "input token count (9) exceeds the maximum number of tokens allowed (8)" } }], 8],
  [400, { error: { message: "Provider failed", metadata: { raw: "prompt is too long" } } }, undefined],
])("an overflow is recognised in %d %j", async (status, body, window) => {
  expect(await failureFor({ status, raw: JSON.stringify(body) })).toMatchObject({ kind: "overflow", window });
});

test.each([
  [events(chunk({ content: "Half" }), { error: { code: 402, message: "Said so" } }), "fatal"],
  [events({ type: "error", error: { type: "overloaded_error", message: "Said so" } }), "transient"],
  [events({ type: "error", code: "invalid_prompt", message: "Said so" }), "fatal"],
  [events([{ error: { code: 429, message: "Said so" } }]), "transient"],
  [events({ choices: [{ error: { code: 502, message: "Said so" }, finish_reason: "error" }] }), "transient"],
  [{ raw: 'error: {"code":400,"message":"Said so: it exceeds the available context size"}\n\n' }, "overflow"],
  [{ raw: '{\n"error": {"code": 401, "message": "Said so"}\n}' }, "fatal"],
])("an error inside a 200 is classified like any other: %j", async (reply, kind) => {
  expect(await failureFor(reply)).toMatchObject({ kind, message: expect.stringContaining("Said so") });
});

test.each(['data: {"choices":[{"del', 'data: {"choices":[{"delta":{"tool_calls":7}}]}\n\n', ": wait\n\n"])(
  "a damaged stream is transient: %j",
  async (raw) => expect((await failureFor({ raw })).kind).toBe("transient"),
);

test("a refused key names its variable and is never repeated", async () => {
  const { kind, message } = await failureFor({ status: 401, error: `No such key: ${KEY}` }, { provider: "groq" });
  expect(kind).toBe("fatal");
  expect(message).toEndWith("401: No such key: [key]. Check the API key (GROQ_API_KEY).");
});

test("a 404 names the model and the URL, and blames no option for a word in the model's name", async () => {
  const options = { model: "big-reasoning", effort: "high" };
  const { message } = await failureFor({ status: 404, error: "No big-reasoning here" }, options);
  expect(message).toMatch(/^http:.*\/v1\/chat\/completions answered 404.*model name "big-reasoning".*--base-url/);
});

test("a web page is reduced to its title", async () => {
  const raw = "<!doctype html><title>Sign in</title><script>secret()</script>";
  expect(await failureFor({ status: 502, raw })).toEqual({
    kind: "transient",
    message: expect.stringContaining("502: Sign in. Try"),
  });
  expect(await failureFor({ raw })).toEqual({
    kind: "fatal",
    message: expect.stringContaining("not answer with a stream of events, but with: Sign in. Check the URL"),
  });
});

test("a redirect is reported, not followed", async () => {
  const elsewhere = startModel();
  const failure = await failureFor({ status: 307, headers: { location: `${elsewhere.url}/chat/completions` } });
  expect(failure).toEqual({ kind: "fatal", message: expect.stringContaining(`redirects to ${elsewhere.url}`) });
  expect(elsewhere.requests).toEqual([]);
});

test("a server that is down is transient, and the message has its URL and the way out", async () => {
  const server = startModel();
  server.stop();
  const { kind, message } = await failureOf(ask(server));
  expect(kind).toBe("transient");
  expect(message).toStartWith(`Cannot connect to ${server.url}`);
  expect(message).toContain("the server is running");
});

test("a connection lost in mid-stream is transient", async () => {
  const server = startModel();
  server.script({ text: "Half", hang: true });
  expect((await failureOf(ask(server, { onDelta: server.stop }))).kind).toBe("transient");
});
