import { expect, test } from "bun:test";
import { estimateTokens, loadTokenizer } from "../../src/llm/tokens";

test("the estimate is a quarter of the length, rounded up", () => {
  expect(["", "a", "12345678"].map(estimateTokens)).toEqual([0, 1, 2]);
});

test("the tokenizer counts words, special markers as text, and one very long word", async () => {
  const count = await loadTokenizer();
  expect(["", "hello world", "<|endoftext|>"].map(count)).toEqual([0, 2, 7]);
  expect(count("a".repeat(400_000))).toBe(50_000);
});
