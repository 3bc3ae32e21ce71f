import { expect, test } from "bun:test";
import { getTreeSitterClient, ScrollBoxRenderable } from "@opentui/core";
import { openScreen, PAGE_DOWN, PAGE_UP } from "./screen";

const notes = (count, from = 0) =>
  Array.from({ length: count }, (_, index) => ({ role: "user", content: `note ${from + index}.` }) as const);
const tool = (fields) => ({ role: "tool", name: "edit", subject: "a.txt", is_error: false, content: "", ...fields });

test("markdown renders while it streams, an open code fence included", async () => {
  const text = "Some **heavy** words, 日本語 too.\n\n```ts\nconst answer = 42;\n";
  const screen = await openScreen({ turn_in_flight: true, live: { text, reasoning: "", tools: [] } });
  expect(await screen.text()).toContain("Some heavy words, 日本語 too.");
  expect(await screen.text()).toContain("const answer = 42;");
  for (const more of ["let next;\n", "let next;\n```\n\nMore"]) {
    screen.port.set({ live: { text: text + more, reasoning: "", tools: [] } });
    expect(await screen.text()).toContain("const answer = 42;\n   let next;");
  }

  screen.port.set({ live: { text: "", reasoning: "", tools: [] } });
  screen.port.append({ role: "assistant", content: `${text}\`\`\`` });
  expect((await screen.text()).match(/const answer/g)).toHaveLength(1);
  // Closing the renderer under a highlighter that is still starting logs a warning.
  await getTreeSitterClient().highlightOnce("", "typescript");
});

test("a tool call is one line, and a failure says why", async () => {
  const screen = await openScreen();
  screen.port.append(
    tool({ name: "read", content: "the whole file" }),
    { role: "assistant", content: "" },
    tool({ name: "bash", subject: "make\nall", is_error: true, content: "No rule" }),
    { role: "system", kind: "error", content: "Server down" },
  );
  expect(await screen.text()).toContain(" ✓ read a.txt\n ✗ bash make all\n   No rule\n\n ! Server down");
});

test("an edit shows its diff, and a long one is cut", async () => {
  const screen = await openScreen({}, { height: 70 });
  screen.port.append(
    tool({ details: { diff: "--- a\n+++ b\n@@ -7,2 +7,2 @@\n same\r\n--- old\r\n+new\r\n" } }),
    tool({ details: { diff: `--- a\n+++ b\n@@ -0,0 +1,100 @@\n${"+row\n".repeat(100)}` } }),
  );
  const text = await screen.text();
  expect(text).toMatch(/7 +same\n +8 - -- old\n +8 \+ new/);
  expect(text).toMatch(/40 \+ row\n +… 60 more lines/);
});

test("a running command shows its last lines until it ends", async () => {
  const tools = [{ call_id: "1", name: "bash", subject: "make", tail: "a1\na2\na3\na4\na5\n\x1b[31ma6\x1b[0m\n" }];
  const screen = await openScreen({ live: { text: "", reasoning: "", tools } });
  expect(await screen.text()).toContain("○ bash make\n   a2\n   a3\n   a4\n   a5\n   a6\n");
  screen.port.set({ live: { text: "", reasoning: "", tools: [] } });
  expect(await screen.text()).not.toContain("make");
});

test("only new entries are built, and evicted ones are destroyed", async () => {
  const screen = await openScreen();
  const box = screen.renderer.root
    .getChildren()[0]!
    .getChildren()
    .find((part) => part instanceof ScrollBoxRenderable)!;
  screen.port.append(...notes(200));
  const before = box.getChildren();
  screen.port.append(...notes(3, 200));
  expect(box.getChildren().filter((view) => !before.includes(view))).toHaveLength(3);
  expect(before.filter((view) => view.isDestroyed)).toHaveLength(3);
  expect(await screen.text()).toContain("note 202.");
});

test.each([{ transcript_epoch: 1 }, { session_id: "other" }])("%j replaces the transcript", async (change) => {
  const screen = await openScreen();
  screen.port.append(...notes(2));
  screen.port.set({ ...change, transcript: [{ seq: 0, role: "user", content: "Afresh" }] });
  expect(await screen.text()).toContain("Afresh");
  expect(await screen.text()).not.toContain("note");
});

test.each([50, 200])(
  "scrolled back in %d entries, new output moves nothing until the end is reached",
  async (count) => {
    const screen = await openScreen();
    screen.port.append(...notes(count));
    await screen.text();
    screen.keys.pressKey(PAGE_UP);
    const reading = await screen.text();
    expect(reading).not.toContain(`note ${count - 1}.`);
    screen.port.append(...notes(2, count));
    expect(await screen.text()).toBe(reading);

    screen.keys.pressKey(PAGE_DOWN);
    screen.keys.pressKey(PAGE_DOWN);
    await screen.text();
    screen.port.append(...notes(20, 900));
    expect(await screen.text()).toContain("note 919.");
  },
);

test("the wheel scrolls back, and sending returns to the end", async () => {
  const screen = await openScreen();
  screen.port.append(...notes(50));
  await screen.text();
  for (let step = 0; step < 6; step++) await screen.mockMouse.scroll(10, 5, "up");
  expect(await screen.text()).not.toContain("note 49.");
  await screen.submit("Next");
  expect(await screen.text()).toContain("note 49.");
});
