import { BoxRenderable, fg, type KeyEvent, type PasteEvent, TextareaRenderable } from "@opentui/core";
import type { StateSnapshot } from "../../protocol/snapshot";
import type { Part, UiContext } from "../context";
import { Label } from "../label";

/** The draft. It grows with its text, up to a third of the window. */
export class Prompt implements Part {
  readonly root: BoxRenderable;
  private readonly marker: Label;
  private readonly input: TextareaRenderable;
  private shape = "";

  constructor(private readonly ui: UiContext) {
    this.root = new BoxRenderable(ui.renderer, { flexDirection: "row", flexShrink: 0 });
    this.marker = new Label(ui.renderer, { width: 2, selectable: false });
    this.input = new TextareaRenderable(ui.renderer, {
      flexGrow: 1,
      flexBasis: 0,
      minHeight: 1,
      wrapMode: "word",
      cursorStyle: { style: "default" },
    });
    this.root.add(this.marker);
    this.root.add(this.input);
    this.focus();
  }

  get draft() {
    return this.input.plainText;
  }

  update({ turn_in_flight }: StateSnapshot) {
    const { renderer, cramped } = this.ui;
    const shape = `${turn_in_flight} ${renderer.height}`;
    if (shape === this.shape) return;
    this.shape = shape;
    this.input.placeholder = turn_in_flight ? "Type to steer" : "Describe a task";
    this.input.maxHeight = Math.max(1, Math.floor(renderer.height / (cramped ? 4 : 3)));
    this.root.border = cramped ? false : ["top", "bottom"];
  }

  retheme() {
    const { theme } = this.ui;
    this.marker.show(fg(theme.accent)("❯"));
    this.root.borderColor = theme.rule;
    this.input.textColor = theme.text;
    this.input.focusedTextColor = theme.text;
    this.input.cursorColor = theme.accent;
    this.input.placeholderColor = theme.muted;
    // Giving a box a border colour also gives it a border.
    this.shape = "";
  }

  focus() {
    this.input.focus();
  }

  handleKey(key: KeyEvent) {
    this.input.handleKeyPress(key);
  }

  handlePaste(paste: PasteEvent) {
    this.input.handlePaste(paste);
  }

  /** Sends the draft, or turns a backslash before the cursor into a new line. */
  enter() {
    if (this.input.getTextRange(0, this.input.cursorOffset).endsWith("\\")) {
      this.input.deleteCharBackward();
      this.newLine();
    } else if (this.draft.trim() !== "" && this.ui.submit(this.draft)) {
      this.clear();
    }
  }

  newLine() {
    this.input.newLine();
  }

  clear() {
    this.input.setText("");
  }
}
