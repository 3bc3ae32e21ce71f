import { expect, test } from "bun:test";
import { fetchTool } from "../../src/tools/fetch";
import { afterTest } from "../support/temp";

function serve(handler) {
  const server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: handler });
  afterTest(() => server.stop(true));
  return server.url.href;
}

const page = (body, type, status = 200) =>
  serve(() => new Response(body, { status, headers: { "content-type": type } }));
const get = (url, offset, signal = new AbortController().signal) => fetchTool.run({ url, offset }, { signal });

test("HTML becomes markdown with whole links and no scripts", async () => {
  const html = `<h1>Guide</h1><script>track()</script><p>See <a href="/api">snake_case</a>.</p><pre>a\n  b</pre>
    <table><tr><th>k</th><th>v</th></tr><tr><td>1</td><td>2</td></tr></table>`;
  const url = page(html, "text/html");
  expect((await get(url)).content).toBe(
    `# Guide\n\nSee [snake_case](${url}api).\n\n\`\`\`\na\n  b\n\`\`\`\n\n| k | v |\n| 1 | 2 |`,
  );
});

test("the charset comes from the header or the page", async () => {
  expect((await get(page(Buffer.from("caf\xe9", "latin1"), "text/plain; charset=ISO-8859-1"))).content).toBe("café");
  const html = Buffer.from('<meta charset="shift_jis"><p>\x93\xfa\x96\x7b', "latin1");
  expect((await get(page(html, "text/html"))).content).toBe("日本");
});

test("a long page is read in pieces that split no character", async () => {
  const url = page(`a${"😀".repeat(10_000)}end`, "text/plain");
  expect((await get(url)).content).toEndWith("😀\n[5 more characters. Continue with offset 19999.]");
  expect((await get(url, 19_999)).content).toBe("😀end");
  await expect(get(url, 30_000)).rejects.toThrow("smaller offset");
});

test("an endless body is cut", async () => {
  const pull = async (stream) => {
    await Bun.sleep(1);
    stream.enqueue("x".repeat(500_000));
  };
  expect((await get(page(new ReadableStream({ pull }), "text/plain"))).content).toContain("first 5 MB");
});

test("redirects are followed on the same host only, and not for ever", async () => {
  let visits = 0;
  const other = serve(() => new Response(String(++visits)));
  const targets = { "/near": "/end", "/far": other, "/loop": "/loop" };
  const url = serve((request) => {
    const location = targets[new URL(request.url).pathname];
    return location ? new Response(null, { status: 302, headers: { location } }) : new Response("arrived");
  });
  expect((await get(`${url}near`)).content).toBe("arrived");
  expect((await get(`${url}far`)).content).toContain(`redirects to ${other}`);
  expect(visits).toBe(0);
  await expect(get(`${url}loop`)).rejects.toThrow("more than 5 times");
});

test("binary bodies, other schemes and HTTP errors are errors", async () => {
  await expect(get(page("PNG", "image/png"))).rejects.toThrow("not text");
  await expect(get(page("a\0b", "application/octet-stream"))).rejects.toThrow("not text");
  expect(() => fetchTool.access({ url: "file:///notes.txt" })).toThrow("https://");
  expect(await get(page("Gone", "text/plain", 404))).toMatchObject({
    is_error: true,
    content: expect.stringMatching(/404.\nGone/),
  });
});

test("cancelling stops a request that gets no answer", async () => {
  const abort = new AbortController();
  const url = serve(async () => {
    abort.abort();
    await Bun.sleep(50);
    return new Response("late");
  });
  await expect(get(url, 0, abort.signal)).rejects.toThrow("Cancelled");
});
