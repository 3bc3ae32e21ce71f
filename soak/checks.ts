import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { checkRequest } from "./request-rules";
import { linesOf, type Rig, TURN } from "./rig";

const WATCHDOGS_MS = 15_000;

/**
 * What must hold after any fault: the session takes another turn, and has lost and repeated nothing. Unless `verbatim`,
 * the model may get earlier messages in other words.
 */
export async function checkRecovery(rig: Rig, { verbatim = true } = {}) {
  const shown = [...rig.shown];
  rig.plan(0);
  await rig.ok(...TURN, ...continuing(rig), "Go on");
  const request = JSON.stringify(rig.model.requests.findLast(({ purpose }) => purpose === "turn").body);
  const log = linesOf(rig.logs("sessions/*/messages.jsonl"));
  assert(!log.some((line) => line.includes("messages.jsonl is damaged")), "the log has a line that cannot be read");
  for (const { id, content } of shown) {
    const line = log.find((line) => line.startsWith(`{"id":${id},`));
    assert(line?.includes(JSON.stringify(content)), `message ${id} was shown, and is not in the log`);
    const isSent = !verbatim || request.includes(JSON.stringify(content.toWellFormed().trim()).slice(1, -1));
    assert(isSent, `message ${id} was shown, and the model no longer gets it`);
  }
  for (const request of rig.model.requests.splice(0)) checkRequest(request);
  checkCommands(rig);
}

/** A kill may come before there is a session to continue. */
export const continuing = (rig: Rig) => (rig.logs().includes('"role":"user"') ? ["-c"] : []);

export function checkCommands(rig: Rig) {
  const ran = linesOf(fs.readFileSync(rig.ledger, "utf8"));
  const logs = rig.logs();
  for (const [index, name] of ran.entries()) {
    assert(ran.indexOf(name) === index, `the command ${name} ran twice`);
    assert(rig.issued.has(name), `the command "${name}" ran, though its reply was cut`);
    assert(logs.includes(name), `the command ${name} ran without being logged`);
  }
}

/** Waits for the watchdogs, which take a few seconds. */
export async function checkLeftovers(rig: Rig) {
  const deadline = performance.now() + WATCHDOGS_MS;
  while (rig.processes.living().length > 0 && performance.now() < deadline) await Bun.sleep(500);
  const inside = (folder: string) => (fs.existsSync(folder) ? fs.readdirSync(folder, { recursive: true }) : []);
  const left = [
    ...rig.processes.living().map(({ pid, command }) => `process ${pid} (${command})`),
    ...[join(rig.data, "worktrees"), join(rig.repo, ".git/worktrees")].flatMap(inside),
    ...inside(rig.repo).filter((path) => path.includes(".zesdex-")),
  ];
  assert(left.length === 0, `left over: ${left.slice(0, 5).join(", ")}`);
}
