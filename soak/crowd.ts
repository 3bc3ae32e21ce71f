import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { say } from "../test/support/scripted-model";
import { checkCommands } from "./checks";
import { checkRequest } from "./request-rules";
import { linesOf, type Rig, TURN } from "./rig";

const USERS = 10;

/** Ten processes at a time on one data folder. Nothing that one of them saved may be lost to another. */
export function crowd(rig: Rig) {
  rig.furnish();
  const word = () => `w${rig.dice.below(2 ** 32).toString(36)}`;
  const list = async (...args: string[]) => JSON.parse(await rig.ok(...args, "--json"));
  rig.model.answer("reflection", () => say(`# ${word()} ${word()}\n${word()} ${word()} ${word()}.`));
  rig.model.answer("turn", ({ body }) =>
    JSON.stringify(body).includes(rig.ledger) ? say("Finished.") : { calls: [rig.command()] },
  );

  return async () => {
    const names = Array.from({ length: USERS }, word);
    const everyone = <T>(work: (name: string, index: number) => Promise<T>) => Promise.all(names.map(work));
    const ids = await everyone(async (name) => {
      const { session_id } = JSON.parse(linesOf(await rig.ok(...TURN, `Work on ${name}`)).at(-1));
      await rig.ok("memory", "add", name, `About ${name}.`);
      assert.equal((await list("sessions", "search", name))[0]?.id, session_id, "a search missed a session");
      await rig.ok("lessons", "learn", "-r", session_id);
      return session_id;
    });
    const pending = (await list("lessons", "list")).filter(({ status }) => status === "pending");
    assert.equal(pending.length, USERS, "a lesson was lost");
    await everyone((_, index) => rig.ok("lessons", "accept", pending[index].id));
    assert(
      (await list("lessons", "list")).every(({ status }) => status === "accepted"),
      "a decision was lost",
    );
    const memories = await rig.ok("memory", "list");
    assert(
      names.every((name) => memories.includes(name)),
      "a memory was lost",
    );

    await everyone(async (name) => {
      const { status, stderr } = await rig.run(...TURN, "-r", ids[0], `Share ${name}`);
      assert(status === 0 || stderr.includes("in use"), `a shared session failed: ${stderr}`);
      assert.equal(rig.logs().includes(`Share ${name}`), status === 0, "a prompt's fate was misreported");
    });
    const entries = linesOf(rig.logs(`sessions/${ids[0]}/messages.jsonl`)).map((line) => JSON.parse(line));
    assert(
      entries.every(({ id }, index) => id === index + 1),
      "two processes wrote to one log",
    );

    const servers = () => JSON.parse(fs.readFileSync(join(rig.data, "settings.json"), "utf8")).mcpServers ?? {};
    await everyone((name) => rig.ok("mcp", "add", name, "--", "true"));
    assert.deepEqual(Object.keys(servers()).sort(), names.toSorted(), "a setting was lost");
    await everyone((name) => rig.ok("mcp", "remove", name));
    assert.deepEqual(servers(), {}, "a setting came back");

    const greetings = await everyone(async () => (await rig.run("daemon", "start")).stderr);
    const { pid } = await list("daemon", "status");
    assert.deepEqual([...new Set(greetings)], [`The daemon is running: process ${pid}.\n`]);
    await rig.ok("daemon", "stop");
    for (const request of rig.model.requests.splice(0)) checkRequest(request);
    checkCommands(rig);
  };
}
