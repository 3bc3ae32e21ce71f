import { fg, type Renderable } from "@opentui/core";
import type { TranscriptEntry } from "../../protocol/snapshot";
import type { UiContext } from "../context";
import { diffView } from "../diff-view";
import { Label, ONE_LINE } from "../label";
import { safeLine, safeText } from "../safe-text";
import { withGutter } from "./gutter";

const MAX_DIFF_LINES = 40;
const MAX_SUBJECT = 600;

/** A finished call: one line, then the change that it made or the reason that it failed. */
export function toolView(ui: UiContext, entry: Extract<TranscriptEntry, { role: "tool" }>) {
  const { theme } = ui;
  const body: Renderable[] = [toolHeading(ui, entry)];
  if (entry.is_error) {
    const reason = new Label(ui.renderer, { wrapMode: "word", maxHeight: 4 });
    reason.show(fg(theme.muted)(lastLines(entry.content, 2)));
    body.push(reason);
  } else if (entry.details?.diff) {
    const clean = (line: string) => safeText(line).replaceAll("\n", "");
    body.push(diffView(ui, entry.details.diff, { path: entry.subject, clean, maxLines: MAX_DIFF_LINES }));
  }
  return entry.is_error ? withGutter(ui, "✗", theme.error, ...body) : withGutter(ui, "✓", theme.success, ...body);
}

export function toolHeading({ renderer, theme }: UiContext, { name, subject }: { name: string; subject: string }) {
  const heading = new Label(renderer, ONE_LINE);
  heading.show(fg(theme.text)(safeLine(name)), fg(theme.muted)(` ${safeLine(subject.slice(0, MAX_SUBJECT))}`));
  return heading;
}

export const lastLines = (output: string, count: number) =>
  safeText(output).trimEnd().split("\n").slice(-count).join("\n");
