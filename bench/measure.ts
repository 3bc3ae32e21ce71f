import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

/** The program under test: `ZESDEX_BIN`, or the source. */
export const BIN = process.env.ZESDEX_BIN ?? join(import.meta.dir, "../bin/zesdex.ts");

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** A folder that is removed when the benchmark ends. */
export function scratch() {
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "zesdex-bench-")));
  process.on("exit", () => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A fresh home, with `model` as its provider. */
export const environment = (model, home = scratch()) => ({
  PATH: `${dirname(process.execPath)}:${process.env.PATH}`,
  HOME: home,
  ZESDEX_HOME: join(home, "data"),
  ZESDEX_DISCOVER: "",
  OPENAI_API_KEY: "bench",
  OPENAI_BASE_URL: model.url,
});

/** Runs zesdex to its end, and returns the milliseconds that it took. */
export async function timeCommand(args, { env, cwd = env.HOME }) {
  const start = performance.now();
  const child = Bun.spawn([BIN, ...args], { cwd, env, stdin: "ignore", stdout: "ignore", stderr: "pipe" });
  const stderr = await child.stderr.text();
  if ((await child.exited) !== 0) throw new Error(`zesdex ${args.join(" ")} failed: ${stderr}`);
  return performance.now() - start;
}

/** Takes the measurements in turn, so that a noisy moment hits them all, and returns the median of each. */
export async function medians(measurements, rounds = 7) {
  const samples = Object.fromEntries(Object.keys(measurements).map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, measure] of Object.entries(measurements)) samples[name].push(await measure());
  }
  return Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, median(values)]));
}

/** Prints each time, and its ratio to the first. */
export function printRatios(times) {
  const [base] = Object.values(times);
  for (const [name, ms] of Object.entries(times))
    console.log(`${name.padEnd(44)} ${ms.toFixed(1).padStart(8)} ms  ${(ms / base).toFixed(2)}×`);
}
