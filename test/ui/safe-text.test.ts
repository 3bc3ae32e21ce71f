import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { revealedText, safeText } from "../../src/ui/safe-text";

test.each([
  ["\x1b[1;31mred\x1b[0m", "red"],
  ["Odd \x1b]2;title\x07reply", "Odd reply"],
  ["\x1b]2;never closed\nnext", "2;never closed\nnext"],
  ["a\r\nb\rc\td\x07\u009b\u202e", "a\nb\nc\td"],
  ["👩‍💻 日本語", "👩‍💻 日本語"],
])("safeText turns %j into %j", (input, output) => {
  expect(safeText(input)).toBe(output);
});

test("no control character but a tab or a new line gets through", () => {
  const unit = fc.constantFrom(..."\x1b[]P\\2;m\x07\r\n\t\x00\x9b\x9d a");
  fc.assert(
    fc.property(fc.string({ unit }), (text) => !/(?![\n\t])\p{Cc}/u.test(safeText(text) + revealedText(text))),
    { seed: 1, numRuns: 1000 },
  );
});

test("revealedText spells out look-alike spaces and tag characters, and leaves letters alone", () => {
  expect(revealedText("é 日\u00a0\u{e0041}\n")).toBe("é 日\\u{a0}\\u{e0041}\n");
});
