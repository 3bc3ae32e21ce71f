import { BoxRenderable, fg } from "@opentui/core";
import type { Mode } from "../../protocol/permission";
import type { StateSnapshot } from "../../protocol/snapshot";
import type { Part, UiContext } from "../context";
import { Label, ONE_LINE } from "../label";
import { safeLine } from "../safe-text";
import type { Theme } from "../theme";
import { formatTokens } from "./format";

const MODE_COLOURS: Record<Mode, keyof Theme> = { plan: "accent", ask: "success", auto: "muted", full: "warning" };
const INDENT = 2;

/** The mode and the model, which always show, and on the right whatever else fits. */
export class StatusLine implements Part {
  readonly root: BoxRenderable;
  private readonly left: Label;
  private readonly right: Label;

  constructor(private readonly ui: UiContext) {
    this.root = new BoxRenderable(ui.renderer, { flexDirection: "row", height: 1, flexShrink: 0, paddingLeft: INDENT });
    this.left = new Label(ui.renderer, { ...ONE_LINE, flexGrow: 1, flexBasis: 0 });
    this.right = new Label(ui.renderer, ONE_LINE);
    this.root.add(this.left);
    this.root.add(this.right);
  }

  update({ mode, model, branch, token_count, context_window }: StateSnapshot) {
    const { theme, renderer } = this.ui;
    const muted = fg(theme.muted);
    const name = ` · ${safeLine(model)}`;
    this.left.show(fg(theme[MODE_COLOURS[mode]])(mode), muted(name));

    const room = renderer.width - 3 * INDENT - Bun.stringWidth(mode + name);
    const meter = `${formatTokens(token_count)} / ${formatTokens(context_window)}`;
    const choices = branch ? [`${safeLine(branch)} · ${meter}`, meter] : [meter];
    this.right.show(muted(choices.find((text) => Bun.stringWidth(text) <= room) ?? ""));
  }
}
