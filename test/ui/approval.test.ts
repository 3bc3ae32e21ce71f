import { expect, test } from "bun:test";
import { openScreen, PAGE_DOWN } from "./screen";

const push = { id: "7", tool: "bash", subject: "git push", reason: "Commands ask.", rules: ["bash(git push *)"] };

async function asking(fields = {}, size = {}) {
  const screen = await openScreen({ turn_in_flight: true, approval: { ...push, ...fields } }, size);
  await screen.text();
  screen.clock.advance(700);
  return screen;
}

test("it shows the command, the reason and what always covers", async () => {
  const text = await (await asking()).text();
  expect(text).toMatch(
    /Allow bash\?\n.*git push\n.*\n.*Commands ask\.\n.*Always allows bash\(git push \*\)\n.*\n.*y once/,
  );
});

test.each([
  ["y", "once"],
  ["a", "always"],
  ["n", "deny"],
])("%s answers %s, one time", async (key, decision) => {
  const screen = await asking();
  await screen.keys.typeText(key + key);
  expect(screen.port.sent).toEqual([{ type: "Approve", id: "7", decision }]);
});

test("typing that was under way goes on into the draft, however long it lasts", async () => {
  const screen = await openScreen({ turn_in_flight: true, approval: push });
  for (const key of "any day any year") {
    screen.keys.pressKey(key);
    screen.clock.advance(200);
  }
  expect(screen.port.sent).toEqual([]);
  expect(await screen.text()).toContain("❯ any day any year");
  screen.clock.advance(500);
  screen.keys.pressKey("y");
  expect(screen.port.sent).toEqual([{ type: "Approve", id: "7", decision: "once" }]);
});

test("a double press does not answer the next approval, nor does a paste", async () => {
  const screen = await asking();
  await screen.keys.pasteBracketedText("y");
  screen.keys.pressKey("n");
  screen.port.set({ approval: { ...push, id: "8" } });
  screen.keys.pressKey("n");
  expect(screen.port.sent).toEqual([{ type: "Approve", id: "7", decision: "deny" }]);
});

test("r denies with a reason, and Esc steps back from it", async () => {
  const screen = await asking();
  screen.keys.pressKey("r");
  screen.keys.pressEscape();
  await screen.keys.typeText("rany branch but main");
  expect(await screen.text()).toContain("│ any branch but main");
  screen.keys.pressEnter();
  expect(screen.port.sent).toEqual([{ type: "Approve", id: "7", decision: "deny", reason: "any branch but main" }]);
});

test("Esc interrupts the turn", async () => {
  const screen = await asking();
  screen.keys.pressEscape();
  expect(screen.port.sent).toEqual([{ type: "Cancel" }]);
});

test("invisible characters are spelled out, in a command and in a diff", async () => {
  const diff = "--- a\n+++ b\n@@ -1 +1 @@\n-plain\n+zero\u200bwidth\rover\n";
  const text = await (await asking({ subject: "ls\u202e\x1b[2K", diff })).text();
  expect(text).toContain("ls\\u{202e}\\u{1b}[2K");
  expect(text).toContain("+ zero\\u{200b}width\\rover");
});

test.each([
  [40, 10],
  [100, 30],
])("at %d×%d a long command says that it goes on, and scrolls to its end", async (width, height) => {
  const screen = await asking({ subject: `first${"\n".repeat(60)}last` }, { width, height });
  const top = await screen.text();
  for (const part of ["first", "more lines", "y once  a always  n deny  r", "gpt-4o"]) expect(top).toContain(part);
  for (let page = 0; page < 20; page++) screen.keys.pressKey(PAGE_DOWN);
  const end = await screen.text();
  for (const part of ["last", "Always allows"]) expect(end).toContain(part);
  expect(end).not.toContain("more line");
});
