import * as fs from "node:fs";
import { dirname } from "node:path";
import { say, serveModel } from "../../test/support/scripted-model";
import { Terminal } from "../../test/support/terminal";
import { median, scratch } from "../measure";

export const STEPS = 50;
const SAMPLE_MS = 10;
const TIME_LIMIT_MS = 120_000;

const read = (path) => {
  try {
    return fs.readFileSync(path, "utf8");
  } catch {
    return "";
  }
};

function treeOf(pid) {
  const threads = fs.existsSync(`/proc/${pid}/task`) ? fs.readdirSync(`/proc/${pid}/task`) : [];
  const children = threads.flatMap((thread) => read(`/proc/${pid}/task/${thread}/children`).split(" ").filter(Boolean));
  return [pid, ...children.flatMap(treeOf)];
}

const megabytes = (pid, field) =>
  Number(new RegExp(`${field}:\\s+(\\d+)`).exec(read(`/proc/${pid}/status`))?.[1] ?? 0) / 1024;

/** One agent with its own home, repository and model server. The home stays, so only the first run pays for caches. */
export class Trial {
  private readonly model = serveModel();
  private readonly place;

  constructor(private readonly agent) {
    const [home, repo] = [scratch(), scratch()];
    const env = {
      PATH: `${dirname(process.execPath)}:${process.env.PATH}`,
      HOME: home,
      PWD: repo,
      SHELL: "/bin/bash",
      LANG: "C.UTF-8",
    };
    Bun.spawnSync(
      ["sh", "-c", "git init -q && echo hi > a.txt && git add -A && git -c user.name=b -c user.email=b@b commit -qm b"],
      { cwd: repo, env },
    );
    this.place = { cwd: repo, env: { ...env, ...agent.setUp({ url: this.model.url, home, repo }) } };
  }

  /** A turn of `STEPS` commands, each of which writes a file. Sampling memory takes time, so it has a run of its own. */
  async turn({ watchMemory = false } = {}) {
    const arrivals = [];
    this.model.requests.length = 0;
    this.model.answer("turn", ({ body }) => {
      // Asking for a title is not a step.
      if (!body.tools?.length) return say("A title");
      const step = arrivals.push(performance.now());
      return step > STEPS ? say("Done.") : { calls: [this.agent.shell(`echo ${step} > step.txt; echo step ${step}`)] };
    });
    fs.rmSync(`${this.place.cwd}/step.txt`, { force: true });

    const start = performance.now();
    const child = Bun.spawn([...this.agent.run, "Take the steps"], {
      ...this.place,
      stdio: ["ignore", "ignore", "pipe"],
      timeout: TIME_LIMIT_MS,
    });
    let memory = 0;
    const sample = () => {
      const [own, ...others] = treeOf(child.pid);
      // A child that has not yet run its own program still shows its parent's pages.
      const separate = others.filter((pid) => read(`/proc/${pid}/cmdline`) !== read(`/proc/${own}/cmdline`));
      memory = Math.max(
        memory,
        separate.reduce((sum, pid) => sum + megabytes(pid, "VmRSS"), megabytes(own, "VmHWM")),
      );
    };
    const sampler = watchMemory ? setInterval(() => Promise.try(sample).catch(() => {}), SAMPLE_MS) : undefined;
    const [stderr] = await Promise.all([child.stderr.text(), child.exited]);
    clearInterval(sampler);
    if (read(`${this.place.cwd}/step.txt`) !== `${STEPS}\n`)
      throw new Error(`${this.agent.run[0]} did not take every step:\n${stderr.slice(-1500)}`);
    return {
      start: arrivals[0] - start,
      step: (arrivals.at(-1) - arrivals[0]) / STEPS,
      typicalStep: median(arrivals.slice(1).map((at, n) => at - arrivals[n])),
      memory,
    };
  }

  /** Until a typed letter shows on the screen, drawn by the program rather than echoed by the terminal. */
  async tui() {
    const start = performance.now();
    const terminal = new Terminal(this.agent.tui, this.place);
    try {
      while (!terminal.screen.includes("ж")) {
        if (performance.now() - start > TIME_LIMIT_MS / 4)
          throw new Error(`${this.agent.tui[0]} took no key:\n${terminal.screen}`);
        const echoes = terminal.child.terminal!.localFlags & 8;
        if (!echoes) terminal.type("ж");
        await Bun.sleep(5);
      }
      return performance.now() - start;
    } finally {
      for (const pid of treeOf(terminal.child.pid).reverse())
        Promise.try(() => process.kill(Number(pid), "SIGKILL")).catch(() => {});
      await terminal[Symbol.asyncDispose]();
    }
  }

  stop() {
    this.model.stop();
  }
}
