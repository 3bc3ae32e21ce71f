/** What the interface costs while it waits for the user, after one turn. Linux only: it reads /proc. */
import * as fs from "node:fs";
import { openStage } from "../scripts/stage";
import { say } from "../test/support/scripted-model";

const TARGET_PERCENT = 0.5;
const SETTLE_MS = 10_000;
const MEASURE_MS = 20_000;

/** Each thread's time on a core so far. Unlike /proc/PID/stat, it is not rounded to 10 ms. */
function cpuMs(pid: number) {
  const threads = fs.readdirSync(`/proc/${pid}/task`);
  const msOf = (id) => Number.parseInt(fs.readFileSync(`/proc/${pid}/task/${id}/schedstat`, "utf8"), 10) / 1e6;
  return new Map(threads.map((id) => [id, msOf(id)]));
}

await using stage = openStage();
const { terminal, model } = stage;
model.script(say("Like this:\n\n```ts\nconst answer = 42;\n```"));
await terminal.sees("gpt-4o");
await terminal.submit("Show me");
await terminal.sees("answer = 42");
await Bun.sleep(SETTLE_MS);

const before = cpuMs(terminal.child.pid);
await Bun.sleep(MEASURE_MS);
const used = [...cpuMs(terminal.child.pid)].reduce((sum, [id, ms]) => sum + ms - (before.get(id) ?? 0), 0);
const percent = (100 * used) / MEASURE_MS;
console.log(`idle: ${percent.toFixed(2)}% of a core over ${MEASURE_MS / 1000} s (target: under ${TARGET_PERCENT}%)`);
if (percent >= TARGET_PERCENT) process.exitCode = 1;
