import type { CliRenderer } from "@opentui/core";
import type { Env } from "../protocol/permission";
import type { Port } from "../protocol/port";
import type { StateSnapshot } from "../protocol/snapshot";
import { App } from "./app";
import { routeKey, routePaste } from "./keys/route";
import { themeFor } from "./theme";

export type TuiOptions = { port: Port; env: Env; folder: string; initialPrompt?: string; quit: AbortSignal };

/** Feeds an `App` from the port and the terminal until it ends. The renderer stays the caller's to destroy. */
export async function runApp(
  renderer: CliRenderer,
  { port, env, folder, initialPrompt, quit }: TuiOptions,
): Promise<void> {
  if (quit.aborted) return;
  const ended = Promise.withResolvers<void>();
  const end = () => ended.resolve();
  using cleanup = new DisposableStack();

  /** Both the port and OpenTUI call listeners from places where a throw would be lost. */
  const guarded =
    <Value>(listener: (value: Value) => void) =>
    (value: Value) => {
      try {
        listener(value);
      } catch (error) {
        ended.reject(error);
      }
    };

  const listen = <Value>(source: NodeJS.EventEmitter, event: string, listener: (value: Value) => void) => {
    const safe = guarded(listener);
    source.on(event, safe);
    cleanup.defer(() => source.off(event, safe));
  };

  const open = (snapshot: StateSnapshot) => {
    const app = cleanup.use(new App(renderer, port, env, folder, snapshot, end));
    listen(renderer.keyInput, "keypress", routeKey(app));
    listen(renderer.keyInput, "paste", routePaste(app));
    listen(renderer, "resize", () => app.update(app.snapshot));
    listen(renderer, "theme_mode", () => app.setTheme(themeFor(env, renderer.themeMode)));
    return app;
  };

  quit.addEventListener("abort", end);
  cleanup.defer(() => quit.removeEventListener("abort", end));
  listen(renderer, "destroy", end);
  for (const event of ["render:error", "handler:error"]) {
    listen(renderer, event, ({ error }: { error: unknown }) => ended.reject(error));
  }

  let app: App | undefined;
  const show = (snapshot: StateSnapshot) => {
    app ??= open(snapshot);
    app.update(snapshot);
  };
  cleanup.defer(port.subscribe(guarded(show)));
  if (initialPrompt?.trim()) port.send({ type: "Submit", text: initialPrompt });
  await ended.promise;
}
