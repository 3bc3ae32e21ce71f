import { expect, test } from "bun:test";
import { DARK, LIGHT, PLAIN, themeFor } from "../../src/ui/theme";
import { openScreen } from "./screen";

test("auto follows the terminal's answer, else COLORFGBG", () => {
  expect(themeFor("auto", {}, null)).toBe(DARK);
  expect(themeFor("auto", { COLORFGBG: "0;default;15" }, null)).toBe(LIGHT);
  expect(themeFor("auto", { COLORFGBG: "0;15" }, "dark")).toBe(DARK);
});

test("a chosen theme brings its own text and background unless the terminal is known to match", () => {
  expect(themeFor("light", {}, "light")).toBe(LIGHT);
  for (const reported of ["dark", null] as const) {
    const { text, background } = themeFor("light", {}, reported);
    expect([text.intent, background.intent]).toEqual(["rgb", "rgb"]);
  }
});

test("NO_COLOR beats a chosen theme, unless it is empty", () => {
  expect(themeFor("light", { NO_COLOR: "1" }, "dark")).toBe(PLAIN);
  expect(themeFor("auto", { NO_COLOR: "" }, "dark")).toBe(DARK);
});

test("the screen follows the session's theme", async () => {
  const screen = await openScreen();
  screen.port.set({ theme: "light" });
  await screen.text();
  const status = screen
    .captureSpans()
    .lines.at(-1)
    .spans.find((span) => span.text.includes("gpt-4o"));
  expect([status.fg.toInts(), status.bg.toInts()]).toEqual([LIGHT.muted.toInts(), LIGHT.background.toInts()]);
});
