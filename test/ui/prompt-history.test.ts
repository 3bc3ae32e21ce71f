import { expect, test } from "bun:test";
import { appendFileSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { HistoryFile } from "../../src/ui/prompt/history-file";
import { tempFolder } from "../support/temp";
import { openScreen } from "./screen";

async function withHistory(...prompts) {
  const folder = tempFolder();
  for (const prompt of prompts) new HistoryFile(folder).append(prompt);
  return { folder, screen: await openScreen({}, { folder }) };
}

test("Up passes over commands and several lines, and Down returns to the unsent draft", async () => {
  const { screen } = await withHistory("oldest", "two\nlines", "/mode");
  await screen.keys.typeText("unsent");
  for (const expected of ["❯ /mode", "❯ two", "❯ oldest", "❯ oldest"]) {
    screen.keys.pressArrow("up");
    expect(await screen.text()).toContain(expected);
  }
  for (let presses = 0; presses < 4; presses++) screen.keys.pressArrow("down");
  expect(await screen.text()).toContain("❯ unsent");
});

test("Up moves within a wrapped draft before it leaves it", async () => {
  const { screen } = await withHistory("earlier");
  await screen.keys.typeText("word ".repeat(20));
  await screen.text();
  screen.keys.pressArrow("up");
  expect(await screen.text()).toContain("❯ word");
  screen.keys.pressArrow("up");
  expect(await screen.text()).toContain("❯ earlier");
});

test("Ctrl+R finds older matches; Esc restores the draft and Enter takes the match", async () => {
  const { screen } = await withHistory("Fix the parser", "Add tests", "fix the lexer");
  await screen.keys.typeText("unsent");
  screen.keys.pressKey("r", { ctrl: true });
  await screen.keys.typeText("fix");
  expect(await screen.text()).toContain("❯ fix the lexer\n   Fix the parser\n");
  screen.keys.pressEscape();
  expect(await screen.text()).toContain("❯ unsent");
  screen.keys.pressKey("r", { ctrl: true });
  await screen.keys.typeText("fix");
  screen.keys.pressKey("r", { ctrl: true });
  screen.keys.pressEnter();
  expect(await screen.text()).not.toContain("lexer");
  screen.keys.pressEnter();
  expect(screen.port.sent).toEqual([{ type: "Submit", text: "Fix the parser" }]);
});

test("what is sent, cleared or left at quit is kept in full", async () => {
  const { screen, folder } = await withHistory();
  await screen.submit("sent");
  await screen.keys.pasteBracketedText("line\n".repeat(30));
  screen.keys.pressCtrlC();
  await screen.keys.typeText("left");
  screen.quit.abort();
  await screen.ended;
  expect(new HistoryFile(folder).read()).toEqual(["sent", "line\n".repeat(30), "left"]);
});

test("history works in memory when its folder cannot be made", async () => {
  const screen = await openScreen({}, { folder: join(tempFolder({ file: "" }), "file", "tui") });
  await screen.submit("hello");
  screen.keys.pressArrow("up");
  expect(await screen.text()).toMatch(/only until you quit.*❯ hello/s);
});

test("the file is private and bounded, and survives a torn line and a second writer", () => {
  const folder = join(tempFolder(), "tui");
  const [one, other] = [new HistoryFile(folder), new HistoryFile(folder)];
  one.append("a");
  appendFileSync(join(folder, "history.jsonl"), '\n42\n"torn');
  other.append("b");
  expect(one.read()).toEqual(["a", "b"]);
  for (let count = 0; count < 50; count++) one.append(`${count}`.padEnd(100_000));
  const files = readdirSync(folder).map((name) => statSync(join(folder, name)));
  expect(files.map(({ mode }) => mode & 0o777)).toEqual([0o600, 0o600]);
  expect(files[0].size + files[1].size).toBeLessThan(2_400_000);
  expect(other.read().at(-1)).toStartWith("49 ");
});

test("Up takes queued prompts back once, ahead of the draft", async () => {
  const screen = await openScreen({ turn_in_flight: true, queued: [{ id: "1", text: "first" }] });
  await screen.keys.typeText("draft");
  for (let presses = 0; presses < 4; presses++) screen.keys.pressArrow("up");
  screen.keys.pressEnter();
  expect(screen.port.sent).toEqual([
    { type: "Withdraw", id: "1" },
    { type: "Submit", text: "first\n\ndraft" },
  ]);
});

test("queued prompts come back only after a cancel from here", async () => {
  const screen = await openScreen({ turn_in_flight: true, queued: [{ id: "1", text: "first" }] });
  screen.port.set({ turn_in_flight: false });
  screen.port.set({ turn_in_flight: true });
  screen.keys.pressEscape();
  screen.port.set({ turn_in_flight: false });
  expect(screen.port.sent).toEqual([{ type: "Cancel" }, { type: "Withdraw", id: "1" }]);
  expect(await screen.text()).toContain("❯ first");
});
