import { bold, fg, type Renderable } from "@opentui/core";
import type { TranscriptEntry } from "../../protocol/snapshot";
import type { UiContext } from "../context";
import { Label } from "../label";
import { safeText } from "../safe-text";
import { withGutter } from "./gutter";
import { Markdown } from "./markdown";
import { toolView } from "./tool";

/** Builds an entry's view, once. A reply that holds only tool calls has none. */
export function entryView(ui: UiContext, entry: TranscriptEntry): Renderable | undefined {
  switch (entry.role) {
    case "user":
      return userView(ui, entry.content);
    case "assistant":
      return entry.content.trim() ? replyView(ui, entry.content) : undefined;
    case "tool":
      return toolView(ui, entry);
    case "system":
      return entry.kind === "partial" ? replyView(ui, entry.content) : noteView(ui, entry.kind, entry.content);
  }
}

function userView(ui: UiContext, content: string) {
  const text = new Label(ui.renderer, { wrapMode: "word" });
  text.show(bold(fg(ui.theme.text)(safeText(content).trimEnd())));
  return withGutter(ui, "❯", ui.theme.accent, text);
}

const replyView = (ui: UiContext, content: string) => new Markdown(ui, { streaming: false }).show(content).root;

function noteView(ui: UiContext, kind: string, content: string) {
  const loud = kind === "error" || kind === "warning";
  const colour = ui.theme[loud ? kind : "muted"];
  const text = new Label(ui.renderer, { wrapMode: "word" });
  text.show(fg(colour)(safeText(content).trim()));
  return withGutter(ui, loud ? "!" : "·", colour, text);
}
