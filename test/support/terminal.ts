/** A terminal with a real program in it. It does not import bun:test, so scripts and benchmarks can use it. */
import { Terminal as Emulator } from "@xterm/headless";

export const TERMINAL_COLOURS = {
  dark: { foreground: "#d8dbe2", background: "#16181d" },
  light: { foreground: "#24282f", background: "#fcfcfa" },
};

const KEYS = {
  enter: "\r",
  esc: "\x1b",
  tab: "\t",
  "shift+tab": "\x1b[Z",
  up: "\x1b[A",
  down: "\x1b[B",
  pageup: "\x1b[5~",
  pagedown: "\x1b[6~",
  focus: "\x1b[I",
  blur: "\x1b[O",
};

export type TerminalOptions = {
  cwd: string;
  env: object;
  columns?: number;
  rows?: number;
  kind?: keyof typeof TERMINAL_COLOURS;
};

export class Terminal {
  readonly emulator: Emulator;
  readonly child: Bun.Subprocess;
  readonly colours;
  title = "";
  bells = 0;
  private cursorShown = true;

  constructor(command: string[], { cwd, env, columns = 100, rows = 30, kind = "dark" }: TerminalOptions) {
    this.colours = TERMINAL_COLOURS[kind];
    const windowOptions = { pushTitle: true, popTitle: true };
    this.emulator = new Emulator({ cols: columns, rows, allowProposedApi: true, windowOptions, logLevel: "off" });
    this.child = Bun.spawn(command, {
      cwd,
      env: { TERM: "xterm-256color", COLORTERM: "truecolor", ...env },
      // Its own session, so that a signal to its process group stays there.
      detached: true,
      terminal: { cols: columns, rows, data: (_, bytes) => this.emulator.write(bytes.slice()) },
    });
    this.emulator.onData((answer) => this.type(answer));
    this.emulator.onBell(() => this.bells++);
    this.emulator.onTitleChange((title) => {
      this.title = title;
    });
    this.answerColour(10, this.colours.foreground);
    this.answerColour(11, this.colours.background);
    for (const final of ["h", "l"]) {
      this.emulator.parser.registerCsiHandler({ prefix: "?", final }, (modes) => {
        if (modes.includes(25)) this.cursorShown = final === "h";
        return false;
      });
    }
  }

  get screen() {
    return this.lines.map((line) => line.translateToString(true)).join("\n");
  }

  /** The visible cells, row by row. */
  get cells() {
    return this.lines.map((line) => Array.from({ length: this.emulator.cols }, (_, x) => line.getCell(x)!));
  }

  /** The modes that a full-screen program turns on, and must turn off again. */
  get modesOn() {
    const { modes, buffer } = this.emulator;
    const state = {
      "alternate screen": buffer.active.type === "alternate",
      "hidden cursor": !this.cursorShown,
      "mouse reports": modes.mouseTrackingMode !== "none",
      "focus reports": modes.sendFocusMode,
      "bracketed paste": modes.bracketedPasteMode,
    };
    return Object.keys(state).filter((name) => state[name]);
  }

  type(text: string) {
    if (!this.child.terminal!.closed) this.child.terminal!.write(text);
  }

  /** Takes a name from `KEYS`, `ctrl+` and a letter, or a character. */
  async press(key: string) {
    const [, letter] = /^ctrl\+([a-z])$/.exec(key) ?? [];
    // Keys that arrive together would be taken for a paste, or for one escape sequence.
    await Bun.sleep(80);
    this.type(KEYS[key] ?? (letter ? String.fromCharCode(letter.charCodeAt(0) - 96) : key));
    await Bun.sleep(80);
  }

  paste(text: string) {
    this.type(`\x1b[200~${text}\x1b[201~`);
  }

  async submit(text: string) {
    this.type(text);
    await this.sees(text.split(" ").at(-1)!.slice(-20));
    await this.press("enter");
  }

  sees(wanted: string | RegExp) {
    return this.until(
      () => (typeof wanted === "string" ? this.screen.includes(wanted) : wanted.test(this.screen)),
      wanted,
    );
  }

  async until(condition: () => unknown, what: unknown = condition) {
    const deadline = performance.now() + 20_000;
    while (!condition()) {
      if (performance.now() > deadline) throw new Error(`Timed out waiting for ${what} on:\n${this.screen}`);
      await Bun.sleep(10);
    }
  }

  resize(columns: number, rows: number) {
    this.emulator.resize(columns, rows);
    this.child.terminal!.resize(columns, rows);
  }

  /** As when the window is closed or the connection drops. */
  hangUp() {
    this.child.terminal!.close();
  }

  async [Symbol.asyncDispose]() {
    this.hangUp();
    await Promise.race([this.child.exited, Bun.sleep(3000)]);
    this.child.kill("SIGKILL");
    await this.child.exited;
  }

  private get lines() {
    const { active } = this.emulator.buffer;
    return Array.from({ length: this.emulator.rows }, (_, y) => active.getLine(active.baseY + y)!);
  }

  private answerColour(code: number, colour: string) {
    this.emulator.parser.registerOscHandler(code, (request) => {
      if (request === "?") this.type(`\x1b]${code};rgb:${colour.match(/\w\w/g)!.join("/")}\x07`);
      return true;
    });
  }
}
