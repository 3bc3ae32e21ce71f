import type { KeyEvent, PasteEvent } from "@opentui/core";
import type { App } from "../app";
import { BINDINGS } from "./bindings";
import { chordOf } from "./chord";

/**
 * All input takes one path: the newest modal, then the bindings, then the prompt. OpenTUI's own delivery to the focused
 * renderable is turned off, so focus decides only where the cursor is.
 */
export const routeKey = (app: App) => (key: KeyEvent) => {
  key.preventDefault();
  if (newestModal(app)?.handleKey(key)) return;
  const chord = chordOf(key);
  const binding = BINDINGS.find(({ keys, when }) => keys.includes(chord) && (when?.(app) ?? true));
  if (binding) binding.run(app);
  else app.prompt.handleKey(key);
};

export const routePaste = (app: App) => (paste: PasteEvent) => {
  paste.preventDefault();
  if (!newestModal(app)?.handlePaste(paste)) app.prompt.handlePaste(paste);
};

const newestModal = (app: App) => [...app.modals].at(-1);
