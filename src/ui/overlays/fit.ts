const graphemes = new Intl.Segmenter();

/** One line of text in exactly `width` cells: padded, or cut with an ellipsis. */
export function fit(text: string, width: number): string {
  if (width <= 0) return "";
  let kept = text;
  if (Bun.stringWidth(text) > width) {
    kept = "";
    for (const { segment } of graphemes.segment(text)) {
      if (Bun.stringWidth(kept + segment) >= width) break;
      kept += segment;
    }
    kept += "…";
  }
  return kept + " ".repeat(width - Bun.stringWidth(kept));
}
