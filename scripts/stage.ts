import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { serveModel } from "../test/support/scripted-model";
import { Terminal, type TerminalOptions } from "../test/support/terminal";

const BIN = join(import.meta.dir, "../bin/zesdex.ts");

export type StageOptions = Partial<TerminalOptions> & {
  files?: Record<string, string>;
  args?: string[];
  settings?: object;
};

/** The real program in a terminal, with a scratch home, a repository at `~/shop` and a scripted model. */
export function openStage({ files = {}, args = [], settings = {}, ...options }: StageOptions = {}) {
  const home = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "zesdex-")));
  const cwd = join(home, "shop");
  for (const [name, content] of Object.entries({ "README.md": "# Shop\n", ...files })) {
    fs.mkdirSync(dirname(join(cwd, name)), { recursive: true });
    fs.writeFileSync(join(cwd, name), content);
  }
  const data = join(home, "data");
  fs.mkdirSync(data);
  fs.writeFileSync(join(data, "settings.json"), JSON.stringify(settings));
  const model = serveModel();
  const env = {
    PATH: `${dirname(process.execPath)}:${process.env.PATH}`,
    HOME: home,
    ZESDEX_HOME: data,
    LANG: "C.UTF-8",
    ZESDEX_DISCOVER: "",
    OPENAI_API_KEY: "sk-test-key",
    OPENAI_BASE_URL: model.url,
    ...options.env,
  };
  const commit =
    "git init -qb main && git add -A && git -c user.name=Ada -c user.email=a@example.invalid commit -qm Start";
  Bun.spawnSync(["sh", "-c", commit], { cwd, env });
  const terminal = new Terminal([BIN, ...args], { ...options, cwd, env });
  return {
    terminal,
    model,
    async [Symbol.asyncDispose]() {
      await terminal[Symbol.asyncDispose]();
      model.stop();
      fs.rmSync(home, { recursive: true, force: true });
    },
  };
}

export type Stage = ReturnType<typeof openStage>;
