import { expect, test } from "bun:test";
import { call, say } from "../support/model-server";
import { until } from "../support/temp";
import { newUser } from "../support/user";
import { connect, openScreen, untilState } from "./clients";

const HELD = call("bash", { command: "echo ran >> count; until [ -e go ]; do sleep 0.02; done; echo released" });

/** Lets the held command end, once the hand-over has begun. */
async function release(user) {
  await until(() => user.read(`../data/sessions/${user.sessions()[0]}/.lock.holder`).includes("leaving"));
  user.write({ go: "" });
}

test.each([
  ["a closed terminal", (screen) => screen.hangUp()],
  ["SIGHUP", (screen) => screen.child.kill("SIGHUP")],
  ["/detach", (screen) => screen.submit("/detach")],
])("%s hands over the turn, its mode and its queued prompt, and repeats no command", async (_, leave) => {
  const user = newUser();
  user.model.script(HELD, call("bash", { command: "echo next >> count" }), say("Finished."));
  const screen = await openScreen(user, "--mode", "full");
  await screen.submit("Work");
  await until(() => user.has("count"));
  await screen.submit("Also this");
  await leave(screen);
  await release(user);
  await screen.child.exited;
  const client = await connect(user, { continue: true });
  await client.sees("Finished.");
  expect(user.read("count")).toBe("ran\nnext\n");
  expect(user.results()[0]).toContain("released");
  expect(user.lastRequest().match(/Also this/g)).toHaveLength(1);
  expect(client.snapshot.mode).toBe("full");
});

test("an approval that waits at a hang-up waits for the next client", async () => {
  const user = newUser();
  user.model.script(call("bash", { command: "echo ran >> count" }), say("Finished."));
  const screen = await openScreen(user, "--mode", "ask");
  await screen.submit("Work");
  await screen.sees("echo ran");
  screen.hangUp();
  await untilState(user, "waiting");
  const client = await connect(user, { continue: true });
  expect(user.has("count")).toBe(false);
  client.port.send({ type: "Approve", id: client.snapshot.approval.id, decision: "once" });
  await client.sees("Finished.");
  expect(user.read("count")).toBe("ran\n");
});

test("`run` hands over at SIGHUP, and --max-steps counts the steps of both processes", async () => {
  const user = newUser();
  user.model.script(HELD, call("read", { path: "README.md" }), say("One step too many."));
  const child = user.start(["run", "--mode", "full", "--max-steps", "2", "Work"]);
  await until(() => user.has("count"));
  child.kill("SIGHUP");
  await release(user);
  expect(await child.exited).toBe(129);
  await untilState(user, "idle");
  expect(user.model.requests).toHaveLength(2);
  expect(user.read("count")).toBe("ran\n");
});
