import { expect, test } from "bun:test";
import { openScreen } from "./screen";

test("Enter sends the draft and clears it, even before the first frame", async () => {
  const screen = await openScreen();
  await screen.submit("Hello");
  await screen.submit("  ");
  expect(screen.port.sent).toEqual([{ type: "Submit", text: "Hello" }]);
  expect(await screen.text()).not.toContain("Hello");
});

test.each([true, false])("Ctrl+J and a backslash make new lines (kitty keys: %p)", async (kittyKeyboard) => {
  const screen = await openScreen({}, { kittyKeyboard });
  await screen.keys.typeText("one");
  screen.keys.pressKey("j", { ctrl: true });
  await screen.submit("日本\\");
  await screen.submit("three");
  expect(screen.port.sent).toEqual([{ type: "Submit", text: "one\n日本\nthree" }]);
});

test("Shift+Enter makes a new line, and the prompt grows", async () => {
  const screen = await openScreen();
  await screen.keys.typeText("one");
  screen.keys.pressEnter({ shift: true });
  await screen.keys.typeText("two");
  expect(await screen.text()).toContain("❯ one\n   two");
});

test.each(["\n", "\r", "\r\n"])("a paste with %j breaks waits for Enter and goes whole", async (lineBreak) => {
  const lines = [...Array.from({ length: 200 }, (_, index) => `\tline ${index} é`), ""];
  const screen = await openScreen();
  await screen.keys.pasteBracketedText(lines.join(lineBreak));
  expect(await screen.text()).toContain("❯ [Paste 1: 200 lines]");
  expect(screen.port.sent).toEqual([]);
  screen.keys.pressEnter();
  expect(screen.port.sent).toEqual([{ type: "Submit", text: lines.join("\n") }]);
});

test("the cursor is at the caret, counted in cells", async () => {
  const screen = await openScreen();
  await screen.text();
  const start = screen.renderer.getCursorState().x;
  await screen.keys.typeText("日本");
  await screen.text();
  expect(screen.renderer.getCursorState().x).toBe(start + 4);
});

test("queued prompts show", async () => {
  const screen = await openScreen({ turn_in_flight: true, queued: [{ id: "1", text: "Use\ntabs" }] });
  expect(await screen.text()).toContain("queued: Use tabs");
});

test("Esc cancels a turn and keeps the draft", async () => {
  const screen = await openScreen({ turn_in_flight: true });
  await screen.keys.typeText("draft");
  screen.keys.pressEscape();
  expect(screen.port.sent).toEqual([{ type: "Cancel" }]);
  expect(await screen.text()).toContain("❯ draft");
});

test("Ctrl+C clears the draft, later interrupts, and at once again quits", async () => {
  const screen = await openScreen({ turn_in_flight: true });
  await screen.keys.typeText("draft");
  screen.keys.pressCtrlC();
  expect(await screen.text()).not.toContain("draft");
  expect(screen.port.sent).toEqual([]);
  screen.clock.advance(3000);
  screen.keys.pressCtrlC();
  expect(screen.port.sent).toEqual([{ type: "Cancel" }]);
  expect(await screen.isRunning()).toBe(true);
  screen.keys.pressCtrlC();
  expect(await screen.isRunning()).toBe(false);
});

test("Ctrl+D quits, but not over a draft", async () => {
  const screen = await openScreen();
  await screen.keys.typeText("x");
  screen.keys.pressKey("d", { ctrl: true });
  expect(await screen.isRunning()).toBe(true);
  screen.keys.pressBackspace();
  screen.keys.pressKey("d", { ctrl: true });
  expect(await screen.isRunning()).toBe(false);
});

test("Shift+Tab goes round the modes, and /mode names one", async () => {
  const screen = await openScreen({ mode: "full" });
  screen.keys.pressTab({ shift: true });
  await screen.submit("/mode ask");
  await screen.submit("/mode wild");
  expect(screen.port.sent).toEqual([
    { type: "SetMode", mode: "plan" },
    { type: "SetMode", mode: "ask", remember: true },
  ]);
  expect(await screen.text()).toContain('There is no mode "wild"');
});

test.each(["/quit", "/exit"])("%s quits", async (command) => {
  const screen = await openScreen();
  await screen.submit(command);
  expect(await screen.isRunning()).toBe(false);
});

test("an unknown command stays in the draft, and a path is a prompt", async () => {
  const screen = await openScreen();
  await screen.submit("/usr");
  expect(await screen.text()).toContain("There is no command /usr");
  await screen.submit("/hosts is wrong");
  expect(screen.port.sent).toEqual([{ type: "Submit", text: "/usr/hosts is wrong" }]);
});
