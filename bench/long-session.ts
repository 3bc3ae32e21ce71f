/** How cost and memory grow: over the steps of one turn, and with a command's output. Linux only. */
import * as fs from "node:fs";
import { call, say, serveModel } from "../test/support/scripted-model";
import { BIN, environment, median, scratch } from "./measure";

const megabytes = (pid, field) =>
  Number(new RegExp(`${field}:\\s+(\\d+)`).exec(fs.readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;

/** Runs a turn, calling `reply` with the step's number and zesdex's pid for each request. */
async function turn(reply) {
  const model = serveModel();
  let step = 0;
  model.answer("compaction", say("Work goes on."));
  model.answer("turn", ({ body }) => {
    model.requests.length = 0;
    return reply(++step, child.pid, body);
  });
  const child = Bun.spawn([BIN, "run", "--json", "--mode", "full", "Go"], {
    cwd: scratch(),
    env: environment(model),
    stdin: "ignore",
  });
  let compactions = 0;
  for await (const chunk of child.stdout)
    compactions += Buffer.from(chunk).toString().split('{"type":"Compacted"').length - 1;
  if ((await child.exited) !== 0) throw new Error("The turn failed");
  model.stop();
  return compactions;
}

const command = (step, more = "") => call("bash", { command: `echo ${step} > step.txt; echo step ${step}${more}` });

/** What it takes a bare program to post `body` and a server to read it, which no agent can avoid. */
async function costOfSending(body) {
  const model = serveModel();
  model.answer("turn", say("Done."));
  const times = [];
  for (let n = 0; n < 21; n++) {
    const start = performance.now();
    await (await fetch(`${model.url}/chat/completions`, { method: "POST", body: JSON.stringify(body) })).text();
    times.push(performance.now() - start);
  }
  model.stop();
  return median(times);
}

const arrivals = [];
const bodies = {};
await turn((step, _, body) => {
  arrivals.push(performance.now());
  if (step === 10 || step === 1000) bodies[step] = body;
  return step > 1020 ? say("Done.") : command(step);
});
const costs = [];
for (const step of [10, 1000]) {
  const whole = median(arrivals.slice(step - 5, step + 15).map((at, n) => at - arrivals[step - 6 + n]));
  const sending = await costOfSending(bodies[step]);
  costs.push(whole - sending);
  console.log(`step ${step}: ${whole.toFixed(1)} ms, of which ${sending.toFixed(1)} ms is sending the request`);
}
console.log(`step 1,000 against step 10, apart from sending: ${(costs[1] / costs[0]).toFixed(2)}×`);

const samples = [];
const compactions = await turn((step, pid) => {
  samples.push(megabytes(pid, "VmRSS"));
  return step > 10_000 ? say("Done.") : command(step, "; seq 300");
});
const memoryUpTo = (step) => median(samples.slice(step - 2000, step));
console.log(
  `memory over steps 2,001–4,000: ${memoryUpTo(4000).toFixed(0)} MB; 8,001–10,000: ${memoryUpTo(10_000).toFixed(0)} MB; ` +
    `${(memoryUpTo(10_000) / memoryUpTo(4000)).toFixed(2)}×, with ${compactions} compactions`,
);

const peaks = [];
await turn((step, pid) => {
  peaks.push(megabytes(pid, "VmHWM"));
  return step > 2
    ? say("Done.")
    : call("bash", { command: `yes a line of output | head -c ${step === 1 ? "100M" : "1G"}` });
});
console.log(
  `peak memory after 100 MB of output: ${peaks[1].toFixed(0)} MB; after 1 GB more: ${peaks[2].toFixed(0)} MB; ${(peaks[2] / peaks[1]).toFixed(2)}×`,
);
