/** Installs zesdex in each way that the manual gives, and uses it from another folder. It is slow, and needs a registry. */
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { call, say, serveModel } from "../test/support/scripted-model";
import { Terminal } from "../test/support/terminal";

const ROOT = join(import.meta.dir, "..");
const TIME_LIMIT_MS = 300_000;
const scratch = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "zesdex-")));
const newFolder = () => fs.mkdtempSync(join(scratch, "f"));

async function run(command: string[], cwd: string, env: Record<string, string | undefined> = process.env) {
  const child = Bun.spawn(command, { cwd, env, stdio: ["ignore", "pipe", "pipe"], timeout: TIME_LIMIT_MS });
  const [status, stdout, stderr] = await Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
  assert.equal(status, 0, `${command.join(" ")} exited with ${status}: ${stderr}`);
  return stdout;
}

async function pack(...packer: string[]) {
  const folder = newFolder();
  await run([...packer, folder], ROOT);
  return join(folder, ...fs.readdirSync(folder));
}

/** A git URL installs what is committed. */
async function gitUrl() {
  const folder = join(newFolder(), "zesdex.git");
  await run(["git", "clone", "--bare", "--single-branch", ROOT, folder], scratch);
  return `git+file://${folder}`;
}

async function install(installer: string, source: string) {
  const prefix = newFolder();
  const where = { BUN_INSTALL_GLOBAL_DIR: join(prefix, "global"), BUN_INSTALL_BIN: join(prefix, "bin") };
  await run([installer, "install", "-g", source], prefix, { ...process.env, ...where, npm_config_prefix: prefix });
  return join(prefix, "bin/zesdex");
}

/** A folder of links to the system's programs, but for bun, node and rg. */
function barePath() {
  const folder = newFolder();
  for (const name of new Set(["/usr/bin", "/bin"].flatMap((system) => fs.readdirSync(system)))) {
    const program = Bun.which(name, { PATH: "/usr/bin:/bin" });
    if (program && !/^(bunx?|node(js)?|rg)$/.test(name)) fs.symlinkSync(program, join(folder, name));
  }
  return folder;
}

async function use(zesdex: string, PATH: string) {
  const [cwd, HOME] = [newFolder(), newFolder()];
  await Bun.write(join(cwd, "notes.txt"), "a needle\n");
  await Bun.write(join(cwd, ".env"), "FROM_FOLDER=loaded\n");
  await Bun.write(join(cwd, "bunfig.toml"), 'preload = ["./preload.ts"]\n');
  await Bun.write(join(cwd, "preload.ts"), "process.exit(9);\n");
  const model = serveModel();
  const env = { PATH, HOME, ZESDEX_DISCOVER: "", OPENAI_API_KEY: "sk-test", OPENAI_BASE_URL: model.url };
  try {
    model.script(
      call("grep", { pattern: "needle" }),
      call("bash", { command: 'echo "<$FROM_FOLDER>"' }),
      say("Found."),
    );
    assert.match(await run([zesdex, "run", "--mode", "full", "look"], cwd, env), /Found\./);
    const sent = JSON.stringify(model.requests.findLast(({ purpose }) => purpose === "turn")?.body);
    assert.ok(sent.includes("a needle"), "grep found nothing");
    assert.ok(sent.includes("<>"), "bash did not run, or .env was loaded");

    await run([zesdex, "daemon", "start"], cwd, env);
    await run([zesdex, "daemon", "stop"], cwd, env);

    model.script(say("```python\nreturn 'tinted'\n```"));
    await using terminal = new Terminal([zesdex, "show code"], { cwd, env });
    await terminal.until(() => {
      const row = terminal.screen.split("\n").findIndex((line) => line.includes("return 'tinted'"));
      const colours = terminal.cells[row]
        ?.filter((cell) => /\w/.test(cell.getChars()))
        .map((cell) => cell.getFgColor());
      return new Set(colours).size > 1;
    }, "highlighted code");
  } finally {
    model.stop();
  }
}

async function attempt(name: string, work: () => Promise<unknown>) {
  try {
    await work();
    console.log(`ok      ${name}`);
  } catch (error) {
    console.log(`FAILED  ${name}: ${error}`);
    process.exitCode = 1;
  }
}

try {
  const bare = barePath();
  const onlyBun = join(newFolder(), "bun");
  fs.symlinkSync(process.execPath, onlyBun);
  await attempt("the binary, with no bun, node or rg", async () => {
    await run([process.execPath, "run", "build"], ROOT);
    const copy = join(newFolder(), "zesdex");
    fs.copyFileSync(join(ROOT, "dist/zesdex"), copy);
    assert.match(await run([copy, "licenses"], scratch, { PATH: bare }), /LICENSE-FFMPEG/);
    await use(copy, bare);
  });
  const sources = {
    "bun pm pack": await pack("bun", "pm", "pack", "--destination"),
    "npm pack": await pack("npm", "pack", "--pack-destination"),
    "a git URL": await gitUrl(),
  };
  for (const installer of ["bun", "npm"]) {
    for (const [name, source] of Object.entries(sources)) {
      await attempt(`${installer}, from ${name}`, async () =>
        use(await install(installer, source), `${dirname(onlyBun)}:${bare}`),
      );
    }
  }
} finally {
  fs.rmSync(scratch, { recursive: true, force: true });
}
