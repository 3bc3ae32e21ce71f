import { createCliRenderer } from "@opentui/core";
import { runApp, type TuiOptions } from "./run-app";

const CRASHES = ["uncaughtException", "unhandledRejection"] as const;

/**
 * Takes over the terminal until the user quits or `quit` aborts. It rejects on an uncaught error. Either way the
 * terminal has been restored by then; signals and the exit are the caller's.
 */
export async function runTui(options: TuiOptions): Promise<void> {
  if (options.quit.aborted) return;
  using _ = muteConsole();
  const renderer = await createCliRenderer({
    exitOnCtrlC: false,
    exitSignals: [],
    consoleMode: "disabled",
    openConsoleOnError: false,
    // A click must not take the cursor from the prompt.
    autoFocus: false,
    enableMouseMovement: false,
    maxFps: 30,
  });

  // Left to itself, OpenTUI logs an uncaught error and carries on.
  const crash = Promise.withResolvers<never>();
  for (const event of CRASHES) process.on(event, crash.reject);
  try {
    await Promise.race([runApp(renderer, options), crash.promise]);
  } finally {
    renderer.destroy();
    await renderer.closed.finally(() => {
      for (const event of CRASHES) process.off(event, crash.reject);
    });
  }
}

/** OpenTUI logs what it recovers from, such as a highlighter that failed, and that would be printed over the screen. */
function muteConsole(): Disposable {
  const { log, warn, error } = console;
  const ignore = () => {};
  Object.assign(console, { log: ignore, warn: ignore, error: ignore });
  return { [Symbol.dispose]: () => Object.assign(console, { log, warn, error }) };
}
