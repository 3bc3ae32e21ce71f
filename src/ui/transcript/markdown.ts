import { CodeRenderable, MarkdownRenderable } from "@opentui/core";
import type { UiContext } from "../context";
import { safeText } from "../safe-text";

/** A reply. Code is drawn plain until its fence has closed and the highlighter has answered. */
export class Markdown {
  readonly root: MarkdownRenderable;

  constructor({ renderer, theme, syntax }: UiContext, { streaming }: { streaming: boolean }) {
    this.root = new MarkdownRenderable(renderer, {
      streaming,
      syntaxStyle: syntax,
      fg: theme.text,
      marginLeft: 2,
      flexShrink: 0,
      tableOptions: { widthMode: "content", cellPaddingX: 1, borderStyle: "rounded", borderColor: theme.rule },
      renderBlock: (block, { defaultRender }) => {
        const view = block.kind === "code" ? defaultRender() : undefined;
        if (streaming && view instanceof CodeRenderable) {
          view.drawUnstyledText = true;
          // Highlighting a growing block again on every frame would take half a core.
          if (!block.closed) view.filetype = undefined;
        }
        return view;
      },
    });
  }

  show(source: string) {
    this.root.content = safeText(source);
    return this;
  }
}
