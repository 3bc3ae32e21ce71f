import { call, say } from "../test/support/scripted-model";
import type { Stage, StageOptions } from "./stage";

export type Scene = StageOptions & { name: string; play(stage: Stage): Promise<unknown> };

const PROJECT = {
  "src/cart.ts": `export type Item = { cents: number; quantity: number };

export function total(items: Item[], percentOff = 0) {
  const sum = items.reduce((all, item) => all + item.cents * item.quantity, 0);
  return sum - (sum * percentOff) / 100;
}
`,
  "test/cart.test.ts": `import { expect, test } from "bun:test";
import { total } from "../src/cart";

test("a discounted total is a whole number of cents", () => {
  expect(total([{ cents: 1999, quantity: 1 }], 15)).toBe(1699);
});
`,
};

/** What a scene starts from, unless it says otherwise. */
export const SET: StageOptions = {
  columns: 104,
  rows: 28,
  files: PROJECT,
  settings: { allow: ["bash(bun test*)", "bash(seq *)", "bash(sleep *)"] },
};

const REQUEST = "Checkout fails with a 15% coupon: the payment API says the amount is invalid. Fix it.";
const READ = call("read", { path: "src/cart.ts" });
const EDIT = call("edit", {
  path: "src/cart.ts",
  old_string: "sum - (sum * percentOff) / 100",
  new_string: "sum - Math.round((sum * percentOff) / 100)",
});
const FIX = [
  call("grep", { pattern: "percentOff" }),
  READ,
  { ...EDIT, text: "15% of 1999 cents is 299.85, so `total` returns a fraction of a cent, which the API refuses." },
  call("bash", { command: "bun test" }),
  say("The discount is now **rounded to whole cents** before it is taken off, and the tests pass."),
];
const FINDINGS = `1. \`src/cart.ts:5\` A \`percentOff\` above 100 makes the total **negative**. Clamp it.
2. \`test/cart.test.ts:5\` No test covers a discount that ends in half a cent.`;
const TODOS = [
  { text: "Find the cause", status: "done" },
  { text: "Round the discount", status: "active" },
  { text: "Run the tests", status: "pending" },
];

/** Sends the request, and waits until the replies have put `wanted` on the screen. */
const turn = (wanted: string, ...replies) =>
  async function play({ model, terminal }: Stage) {
    model.script(...replies);
    await terminal.submit(REQUEST);
    await terminal.sees(wanted);
  };

const fixBug = turn("rounded to whole", ...FIX);

/** Fixes the bug, then presses each key or types each text. */
const afterFix = (...keys: string[]) =>
  async function play(stage: Stage) {
    await fixBug(stage);
    for (const key of keys) await stage.terminal.press(key);
  };

const ASK = ["--mode", "ask"];

export const README_SCENE: Scene = { name: "session", rows: 24, play: fixBug };

export const SCENES: Scene[] = [
  README_SCENE,
  { name: "welcome", play: async () => {} },
  { name: "small", columns: 40, rows: 10, play: turn("tests pass", ...FIX) },
  { name: "no-colour", env: { NO_COLOR: "1" }, play: fixBug },
  { name: "expanded", play: afterFix("ctrl+o") },
  {
    name: "running",
    play: turn("tick 3", call("todo", { todos: TODOS }), call("bash", { command: "seq -f 'tick %g' 3; sleep 60" })),
  },
  { name: "approve-edit", args: ASK, play: turn("Math.round", READ, EDIT) },
  { name: "approve-command", args: ASK, play: turn("git push", call("bash", { command: "git push origin main" })) },
  {
    name: "plan",
    args: ["--mode", "plan"],
    play: turn("Run the tests", say("1. Round the discount\n2. Run the tests")),
  },
  { name: "error", play: turn("No such model", { status: 404, error: "No such model" }) },
  { name: "retry", play: turn("Retrying", { status: 429, error: "Slow down", headers: { "retry-after": "20" } }) },
  { name: "login", env: { OPENAI_API_KEY: "", OPENAI_BASE_URL: "" }, play: async () => {} },
  { name: "slash", play: afterFix("/") },
  { name: "mention", play: afterFix("Look at @cart") },
  { name: "history", play: afterFix("ctrl+r") },
  { name: "palette", play: afterFix("ctrl+p") },
  { name: "rewind", play: afterFix("esc", "esc") },
  { name: "undo", play: afterFix("/undo", "enter") },
  {
    name: "undo-conflict",
    async play(stage) {
      await afterFix("!echo >> src/cart.ts", "enter")(stage);
      await stage.terminal.sees("Describe a task");
      await stage.terminal.submit("/undo");
      await stage.terminal.sees("keep my changes");
    },
  },
  {
    name: "review",
    async play(stage) {
      stage.model.answer("review", say(FINDINGS));
      await afterFix("/review", "enter")(stage);
      await stage.terminal.sees("negative");
    },
  },
  ...["help", "model", "resume", "context", "cost", "diff", "effort", "theme"].map((name) => ({
    name,
    play: afterFix(`/${name}`, "enter"),
  })),
];
