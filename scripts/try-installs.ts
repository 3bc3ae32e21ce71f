/** Installs zesdex in each way that the manual gives, and uses it from another folder. It is slow, and needs a registry. */
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { say } from "../test/support/scripted-model";
import { Terminal } from "../test/support/terminal";
import { newDesk, run, runTurn } from "./main-job";

const ROOT = join(import.meta.dir, "..");
const scratch = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "zesdex-")));
const newFolder = () => fs.mkdtempSync(join(scratch, "f"));

async function pack(...packer: string[]) {
  const folder = newFolder();
  await run([...packer, folder], { cwd: ROOT });
  return join(folder, ...fs.readdirSync(folder));
}

/** A git URL installs what is committed. */
async function gitUrl() {
  const folder = join(newFolder(), "zesdex.git");
  await run(["git", "clone", "--bare", "--single-branch", ROOT, folder], { cwd: scratch });
  return `git+file://${folder}`;
}

async function install(installer: string, source: string) {
  const prefix = newFolder();
  const where = { BUN_INSTALL_GLOBAL_DIR: join(prefix, "global"), BUN_INSTALL_BIN: join(prefix, "bin") };
  await run([installer, "install", "-g", source], {
    cwd: prefix,
    env: { ...process.env, ...where, npm_config_prefix: prefix },
  });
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
  using desk = newDesk({ PATH });
  await runTurn(zesdex, desk);
  await run([zesdex, "daemon", "start"], desk);
  await run([zesdex, "daemon", "stop"], desk);

  desk.model.script(say("```python\nreturn 'tinted'\n```"));
  await using terminal = new Terminal([zesdex, "show code"], desk);
  await terminal.until(() => {
    const row = terminal.screen.split("\n").findIndex((line) => line.includes("return 'tinted'"));
    const letters = terminal.cells[row]?.filter((cell) => /\w/.test(cell.getChars()));
    return new Set(letters?.map((cell) => cell.getFgColor())).size > 1;
  }, "highlighted code");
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
    await run([process.execPath, "run", "build"], { cwd: ROOT });
    const copy = join(newFolder(), "zesdex");
    fs.copyFileSync(join(ROOT, "dist/zesdex"), copy);
    assert.match(await run([copy, "licenses"], { cwd: scratch, env: { PATH: bare } }), /LICENSE-FFMPEG/);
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
