import { onTestFinished } from "bun:test";
import { join } from "node:path";
import { createTestRenderer, ManualClock } from "@opentui/core/testing";
import type { StateSnapshot } from "../../src/protocol/snapshot";
import { runApp } from "../../src/ui/run-app";
import { FakePort } from "../support/fake-port";
import { tempFolder } from "../support/temp";

export const PAGE_UP = "\x1b[5~";
export const PAGE_DOWN = "\x1b[6~";

/** The whole app on OpenTUI's test renderer, with a fake port and a clock that moves only when told to. */
export async function openScreen(
  snapshot: Partial<StateSnapshot> = {},
  {
    width = 80,
    height = 24,
    env = {},
    initialPrompt = "",
    kittyKeyboard = true,
    folder = join(tempFolder(), "tui"),
  } = {},
) {
  const clock = new ManualClock();
  const setup = await createTestRenderer({ width, height, clock, kittyKeyboard, exitOnCtrlC: false, autoFocus: false });
  const port = new FakePort(snapshot);
  const quit = new AbortController();
  const ended = runApp(setup.renderer, { port, env, folder, initialPrompt, quit: quit.signal });
  let running = true;
  const settled = Promise.allSettled([ended]).then(() => {
    running = false;
  });
  onTestFinished(async () => {
    quit.abort();
    await settled;
    await setup.dispose();
  });

  return {
    ...setup,
    keys: setup.mockInput,
    port,
    clock,
    quit,
    ended,
    /** The screen as text. It throws if the app has crashed. */
    async text() {
      await setup.renderOnce();
      await setup.renderOnce();
      if (!running) await ended;
      return setup.captureCharFrame().replace(/ +$/gm, "");
    },
    /** The screen once the port's answers have arrived. */
    async settled() {
      await Bun.sleep(0);
      return this.text();
    },
    async isRunning() {
      await Bun.sleep(0);
      return running;
    },
    async submit(text: string) {
      await setup.mockInput.typeText(text);
      setup.mockInput.pressEnter();
    },
  };
}
