import { expect, test } from "bun:test";
import { openScreen } from "./screen";

const LONG = "!\t$& \x1b[31m👨‍👩‍👧 \n".repeat(20);
const read = (screen, data) => screen.renderer.stdin.emit("data", Buffer.from(data));

test("a folded paste is sent unaltered, and its first character runs nothing", async () => {
  const screen = await openScreen();
  await screen.keys.pasteBracketedText(LONG);
  screen.keys.pressEnter();
  expect(screen.port.sent).toEqual([{ type: "Submit", text: LONG }]);
});

test.each([
  ["Backspace", "\x7f", "日本 x"],
  ["Ctrl+W", "\x17", "日本 x"],
  ["Left, Delete", "\x1b[D\x1b[3~", "日本 x"],
  ["Left", "\x1b[D", `日本 x${LONG}`],
  ["Left, Right", "\x1b[D\x1b[C", `日本 ${LONG}x`],
])("a chip is one character to %s", async (_, keys, text) => {
  const screen = await openScreen();
  await screen.keys.typeText("日本 ");
  await screen.keys.pasteBracketedText(LONG);
  read(screen, keys);
  await screen.submit("x");
  expect(screen.port.sent).toEqual([{ type: "Submit", text }]);
});

test.each([[["one\r\t😀 Two\r"]], [["one\r", "\t😀 Two\r"]], [["one\r\n\t😀 T", "wo", "\r"]]])(
  "lines pasted without brackets as %j wait for Enter",
  async (chunks) => {
    const screen = await openScreen();
    for (const chunk of chunks) {
      read(screen, chunk);
      screen.clock.advance(10);
    }
    screen.clock.advance(140);
    expect(screen.port.sent).toEqual([]);
    read(screen, "\r");
    expect(screen.port.sent).toEqual([{ type: "Submit", text: "one\n\t😀 Two\n" }]);
  },
);

test("one line that arrives with its Enter is sent", async () => {
  const screen = await openScreen();
  read(screen, "hi\r");
  screen.clock.advance(100);
  expect(screen.port.sent).toEqual([{ type: "Submit", text: "hi" }]);
});
