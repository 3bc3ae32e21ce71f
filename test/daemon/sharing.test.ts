import { expect, test } from "bun:test";
import { call, say } from "../support/model-server";
import { until } from "../support/temp";
import { newUser } from "../support/user";
import { connect, statusOf, untilState } from "./clients";

const WAIT = "touch held; until [ -e go ]; do sleep 0.02; done";
const WRITE = call("write", { path: "new.txt", content: "x" });

async function watched(options, settings = undefined) {
  const user = newUser({}, settings);
  await user.ok("daemon", "start");
  const client = await connect(user, options);
  return { user, client };
}

test("`run -c` leaves an approval to the interface that watches, and denies it once that has left", async () => {
  const { user, client } = await watched({ mode: "ask" });
  user.model.script(say("Hi."), WRITE, call("delete", { path: "README.md" }), say("Done."));
  client.submit("Hello");
  await client.sees("Hi.");
  const run = user.zesdex(["run", "-c", "Write"]);
  await until(() => client.snapshot.approval);
  client.port.send({ type: "Approve", id: client.snapshot.approval.id, decision: "once" });
  await until(() => client.snapshot.approval?.tool === "delete");
  await client.port.close();
  expect(await run).toMatchObject({ status: 0, stdout: "Done.\n", stderr: expect.stringContaining("Waiting for") });
  expect([user.has("new.txt"), user.has("README.md")]).toEqual([true, true]);
});

test("a command that needs an idle session fails at once while the daemon works on it", async () => {
  const { user, client } = await watched({ mode: "full" });
  user.model.script(call("bash", { command: WAIT }));
  client.submit("Work");
  await until(() => user.has("held"));
  for (const args of [["undo"], ["run", "-c", "--hive", "2", "Try"]])
    expect(await user.zesdex(args)).toMatchObject({ status: 1, stderr: expect.stringContaining("busy") });
  await untilState(user, "working");
});

test("`run -c` that comes too late to steer a turn waits for its own answer", async () => {
  const { user, client } = await watched({}, { hooks: { Stop: [{ hooks: [{ type: "command", command: WAIT }] }] } });
  user.model.script(say("Theirs."), say("Mine."));
  client.submit("First");
  await until(() => user.has("held"));
  const run = user.ok("run", "-c", "Second");
  await until(() => client.snapshot.queued.length > 0);
  user.write({ go: "" });
  expect(await run).toBe("Mine.\n");
});

test("one client's step limit does not pass to the next", async () => {
  const { user, client } = await watched({ max_steps: 1 });
  user.model.script(say("Hi."), call("read", { path: "README.md" }), say("Read."));
  client.submit("Hello");
  await client.sees("Hi.");
  await client.port.close();
  expect(await user.ok("run", "-c", "Read")).toBe("Read.\n");
});

test("`daemon start` makes a daemon that started by itself stay", async () => {
  const user = newUser();
  const daemon = user.start(["daemon", "serve", "while-needed"]);
  await until(() => statusOf(user));
  expect(await statusOf(user)).toMatchObject({ pid: daemon.pid, lasting: false });
  await user.ok("daemon", "start");
  expect(await statusOf(user)).toMatchObject({ pid: daemon.pid, lasting: true });
});
