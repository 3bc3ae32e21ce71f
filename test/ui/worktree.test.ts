import { expect, test } from "bun:test";
import { openScreen } from "./screen";

const IN_WORKTREE = { cwd: "/data/worktrees/3f2a", origin: "/code/shop", branch: "92c9025" };

test("a worktree is named for the user's own folder", async () => {
  const screen = await openScreen(IN_WORKTREE);
  expect(await screen.text()).toMatch(/a worktree of \/code\/shop.*worktree · ▱/s);
});

test("in a worktree, /resume puts the sessions of the user's own folder first", async () => {
  const screen = await openScreen(IN_WORKTREE);
  const session = (title, cwd) => ({ id: title, title, cwd, message_count: 2, updated_at: Date.now() });
  screen.port.answers.sessions = () => [session("Elsewhere", "/code/blog"), session("Here", "/code/shop")];
  await screen.submit("/resume");
  expect(await screen.settled()).toMatch(/Here .* this folder.*\n.*Elsewhere .* code\/blog/);
});
