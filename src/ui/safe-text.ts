/** Everything from a model, a file or a command passes through one of these on its way to the screen. */

// biome-ignore-start lint/suspicious/noControlCharactersInRegex: finding them is this file's job
// No sequence reaches past its line, so one that is never closed cannot swallow the rest of a message.
const ESCAPE_SEQUENCE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])/g;
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: finding them is this file's job
const CONTROL = /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;
const INVISIBLE = /(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** `text` with nothing left that could act on the terminal. Tabs stay, and every kind of line break becomes `\n`. */
export const safeText = (text: string) =>
  text.replace(ESCAPE_SEQUENCE, "").replace(/\r\n?/g, "\n").replace(CONTROL, "").toWellFormed();

/** `safeText` on one line. */
export const safeLine = (text: string) => safeText(text).replace(/\s+/g, " ").trim();

/** For what the user is asked to approve: it drops nothing, and spells out each character that would not show. */
export const revealedText = (text: string) =>
  text.replace(INVISIBLE, (char) => (char === "\r" ? "\\r" : `\\u{${char.codePointAt(0)?.toString(16)}}`));
