import { ansi256IndexToRgb } from "@opentui/core";
import type { IBufferCell } from "@xterm/headless";
import type { Terminal } from "../test/support/terminal";

const FONT = { family: "DejaVu Sans Mono", size: 15, baseline: 15 };
const CELL = { width: 9, height: 20 };
const MARGIN = 16;

/** A terminal stretches these to meet their neighbours, which a font does not. Each is drawn from a cell's centre. */
const [LEFT, RIGHT, UP, DOWN] = ["h-4.5", "h4.5", "v-10", "v10"];
const STROKES = {
  "─": [LEFT, RIGHT],
  "│": [UP, DOWN],
  "╭": [RIGHT, DOWN],
  "╮": [LEFT, DOWN],
  "╰": [RIGHT, UP],
  "╯": [LEFT, UP],
};

/** A picture of what the terminal shows. */
export function terminalSvg({ cells, colours, emulator }: Terminal): string {
  const drawn = cells.flatMap((row, y) => row.map((cell, x) => drawCell(cell, x, y, colours)));
  const [width, height] = [emulator.cols * CELL.width + 2 * MARGIN, emulator.rows * CELL.height + 2 * MARGIN];
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}">
<rect width="${width}" height="${height}" rx="10" fill="${colours.background}"/>
<g transform="translate(${MARGIN} ${MARGIN})" font-family="${FONT.family}, monospace" font-size="${FONT.size}">
${drawn.map(({ behind }) => behind).join("")}
${drawn.map(({ glyph }) => glyph).join("")}
</g></svg>`;
}

function drawCell(cell: IBufferCell, column: number, row: number, { foreground, background }) {
  const [x, y] = [column * CELL.width, row * CELL.height];
  const pair = [
    cell.isFgDefault() ? foreground : cssColour(cell.getFgColor(), cell.isFgRGB()),
    cell.isBgDefault() ? background : cssColour(cell.getBgColor(), cell.isBgRGB()),
  ];
  const [ink, paper] = cell.isInverse() ? pair.reverse() : pair;
  const box = `x="${x}" y="${y}" width="${CELL.width}" height="${CELL.height}" shape-rendering="crispEdges"`;
  return { behind: paper === background ? "" : `<rect ${box} fill="${paper}"/>`, glyph: drawGlyph(cell, x, y, ink) };
}

function drawGlyph(cell: IBufferCell, x: number, y: number, ink: string) {
  const text = cell.getChars().trim();
  if (!text) return "";
  const opacity = `opacity="${cell.isDim() ? 0.55 : 1}"`;
  const path = STROKES[text]?.map((stroke) => `M${x + CELL.width / 2} ${y + CELL.height / 2}${stroke}`).join("");
  if (path) return `<path d="${path}" stroke="${ink}" shape-rendering="crispEdges" ${opacity}/>`;
  const style = [
    cell.isBold() && 'font-weight="bold"',
    cell.isItalic() && 'font-style="italic"',
    cell.isUnderline() && 'text-decoration="underline"',
    opacity,
  ];
  const attributes = `x="${x}" y="${y + FONT.baseline}" fill="${ink}" ${style.filter(Boolean).join(" ")}`;
  return `<text ${attributes}>${Bun.escapeHTML(text)}</text>`;
}

const cssColour = (value: number, isRgb: boolean) => Bun.color(isRgb ? value : [...ansi256IndexToRgb(value)], "hex");
