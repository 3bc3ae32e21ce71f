import { BoxRenderable, fg, type Renderable, type RGBA } from "@opentui/core";
import type { UiContext } from "../context";
import { Label } from "../label";

/** Stacks `body` to the right of a two-cell mark, so that all text in the transcript starts in one column. */
export function withGutter({ renderer }: UiContext, mark: string, colour: RGBA, ...body: Renderable[]) {
  const row = new BoxRenderable(renderer, { flexDirection: "row", flexShrink: 0 });
  const gutter = new Label(renderer, { width: 2, selectable: false });
  gutter.show(fg(colour)(mark));
  const column = new BoxRenderable(renderer, { flexGrow: 1, flexBasis: 0, minWidth: 0 });
  for (const child of body) column.add(child);
  row.add(gutter);
  row.add(column);
  return row;
}
