import { expect, test } from "bun:test";
import { countTokens } from "gpt-tokenizer/encoding/cl100k_base";
import * as z from "zod";
import { BUILTIN_TOOLS } from "../../src/tools/builtin";
import { specOf } from "../../src/tools/spec";
import { todoTool } from "../../src/tools/todo";

test("a spec keeps real limits and drops the noise", () => {
  const schema = z.strictObject({ line: z.int().min(1).describe("From 1"), maximum: z.int().optional() });
  expect(specOf({ name: "jump", description: "Jumps.", schema }).parameters).toEqual({
    type: "object",
    properties: { line: { type: "integer", minimum: 1, description: "From 1" }, maximum: { type: "integer" } },
    required: ["line"],
  });
});

test("all the built-in tools together cost few tokens", () => {
  const specs = BUILTIN_TOOLS.map(specOf);
  expect(specs.map(({ name }) => name).join(" ")).toBe("read write edit delete grep glob bash job todo fetch recall");
  expect(countTokens(JSON.stringify(specs))).toBeLessThan(1300);
});

test("todo hands the new list to the screen", async () => {
  const todos = [
    { text: "Find it", status: "done" },
    { text: "Fix it", status: "active" },
  ];
  expect(todoTool.subject({ todos })).toBe("Fix it");
  expect(await todoTool.run({ todos })).toEqual({ content: "Saved: 1 of 2 done.", details: { todos } });
});
