import { fg } from "@opentui/core";
import type { StateSnapshot } from "../../protocol/snapshot";
import type { Part, UiContext } from "../context";
import { Label, ONE_LINE } from "../label";
import { safeLine } from "../safe-text";

const MAX_CHARACTERS = 400;

/** The newest prompts that the model has not been given yet, one to a row. */
export class Queued implements Part {
  readonly root: Label;

  constructor(private readonly ui: UiContext) {
    this.root = new Label(ui.renderer, { ...ONE_LINE, height: "auto" });
  }

  update({ queued, approval }: StateSnapshot) {
    const { theme, cramped } = this.ui;
    const shown = cramped && approval ? [] : queued.slice(cramped ? -1 : -3);
    const rows = shown.map(({ text }, index) => {
      const place = queued.length > 1 ? ` ${queued.length - shown.length + index + 1}` : "";
      return `↳ queued${place}: ${safeLine(text.slice(0, MAX_CHARACTERS))}`;
    });
    this.root.show(fg(theme.muted)(rows.join("\n")));
  }
}
