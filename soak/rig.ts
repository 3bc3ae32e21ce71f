import assert from "node:assert/strict";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BIN, environment } from "../bench/measure";
import { APIS } from "../src/protocol/message";
import { type ScriptedReply, say, serveModel } from "../test/support/scripted-model";
import type { Dice } from "./dice";
import { Processes } from "./processes";

const HANG_MS = 60_000;
const STACK_TRACE = /hit a bug|^\s+at .*:\d+:\d+\)?$|panic|Bun v\d/m;

export const TURN = ["run", "--json", "--mode", "full"];

/** The whole lines of a text that a kill may have cut. */
export const linesOf = (text: string) => text.split("\n").slice(0, -1);

/** One user's machine: a home, a repository, a data folder, and a model on a wire that the dice choose. */
export class Rig {
  readonly top = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "zesdex-soak-")));
  /** It holds the repository and the data folder, and nothing that the checks write. */
  readonly disk = join(this.top, "disk");
  readonly repo = join(this.disk, "repo");
  readonly data = join(this.disk, "data");
  /** Each command adds its name here when it runs. */
  readonly ledger = join(this.top, "ledger");
  readonly model = serveModel();
  readonly processes = new Processes(this.top);
  readonly env = { ...environment(this.model, this.top), ZESDEX_HOME: this.data, TMPDIR: this.top };
  /** The commands that the model has sent whole. */
  readonly issued = new Set<string>();
  /** The messages that a front end was told of. */
  shown: { id: number; content: string }[] = [];
  private readonly settings = {};
  private names = 0;

  constructor(readonly dice: Dice) {
    fs.mkdirSync(this.disk);
    fs.writeFileSync(this.ledger, "");
  }

  furnish(settings = {}) {
    for (const folder of [this.repo, this.data]) fs.mkdirSync(folder);
    this.configure({ api: this.dice.pick(APIS), ...settings });
    fs.writeFileSync(join(this.repo, "README.md"), "Hello\n");
    this.git("init", "-q");
    this.git("add", "-A");
    this.git("-c", "user.name=Soak", "-c", "user.email=soak@example.invalid", "commit", "-qm", "Start");
    this.model.answer("reflection", say("NONE"));
    this.model.answer("compaction", { ...say("The user asked for work, and some of it is done."), paceMs: 8 });
  }

  configure(changes: object) {
    fs.writeFileSync(join(this.data, "settings.json"), JSON.stringify(Object.assign(this.settings, changes)));
  }

  git(...args: string[]) {
    return Bun.spawnSync(["git", ...args], { cwd: this.repo, env: this.env }).stdout.toString();
  }

  newName() {
    return `n${++this.names}-whole`;
  }

  /** A call that signs the ledger, and then does `rest`. */
  command(rest = "true", name = this.newName()) {
    this.issued.add(name);
    return { name: "bash", args: { command: `echo >> ${this.ledger} ${name}; ${rest}` } };
  }

  /** Has the model give `steps` replies from `step`, and then an answer. */
  plan(steps: number, step?: () => ScriptedReply) {
    let left = steps;
    this.model.answer("turn", () => (left-- > 0 ? step() : say(`Finished ${this.newName()}.`)));
  }

  start(args: string[]) {
    const options = { cwd: this.repo, env: this.env, timeout: HANG_MS, killSignal: "SIGABRT" } as const;
    const child = Bun.spawn([BIN, ...args], { ...options, stdio: ["ignore", "pipe", "pipe"] });
    const ended = Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
    const result = async () => {
      const [status, stdout, stderr] = await ended;
      assert([null, "SIGKILL"].includes(child.signalCode), `zesdex ${args.join(" ")} hung or crashed: ${stderr}`);
      assert(!STACK_TRACE.test(stderr), `zesdex ${args.join(" ")} printed a stack trace: ${stderr}`);
      if (args[0] === "run") this.noteShown(linesOf(stdout).map((line) => JSON.parse(line)));
      return { status, stdout, stderr };
    };
    return { child, result };
  }

  run(...args: string[]) {
    return this.start(args).result();
  }

  async ok(...args: string[]) {
    const { status, stdout, stderr } = await this.run(...args);
    assert(status === 0, `zesdex ${args.join(" ")} exited with ${status}: ${stderr}`);
    return stdout;
  }

  /** The text of every log, side agents' too unless `pattern` says otherwise. */
  logs(pattern = "sessions/**/*.jsonl") {
    return [...new Bun.Glob(pattern).scanSync({ cwd: this.data, absolute: true })]
      .map((path) => fs.readFileSync(path, "utf8"))
      .join("");
  }

  private noteShown(events) {
    for (const event of events) {
      if (event.type === "AssistantMessage") this.shown.push(event.message);
      if (event.type === "ToolResult") this.shown.push({ id: event.id, content: event.output });
    }
  }
}
