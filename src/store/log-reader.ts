import * as fs from "node:fs";
import type { LogEntry } from "../protocol/log";

const CHUNK_BYTES = 1 << 20;
const NEWLINE = 10;
/** How every entry starts. Quotes inside a JSON string are escaped, so no text can imitate it. */
const ENTRY_START = /(?=\{"id":\d+,"at":)/;

/** How far a log has been read. */
export type LogPosition = { offset: number; lastId: number };

/** Reads a log in chunks, keeping whatever is whole. It can go on from where an earlier reader stopped. */
export class LogReader {
  /** The numbers of the lines that were not whole, counted from where this reader began. */
  readonly damaged: number[] = [];
  readonly position: LogPosition;
  private line = 0;

  constructor(
    private readonly path: string,
    from: LogPosition = { offset: 0, lastId: 0 },
  ) {
    this.position = { offset: from.offset, lastId: from.lastId };
  }

  *entries(): Generator<LogEntry> {
    if (!fs.existsSync(this.path)) return;
    const fd = fs.openSync(this.path, "r");
    try {
      let unfinished: Buffer[] = [];
      const length = Math.min(CHUNK_BYTES, fs.fstatSync(fd).size + 1);
      for (let at = this.position.offset; ; ) {
        const buffer = Buffer.allocUnsafe(length);
        const chunk = buffer.subarray(0, fs.readSync(fd, buffer, 0, length, at));
        if (chunk.length === 0) break;
        const end = chunk.lastIndexOf(NEWLINE) + 1;
        if (end > 0) {
          const lines = Buffer.concat([...unfinished, chunk.subarray(0, end - 1)]).toString();
          for (const line of lines.split("\n")) yield* this.parse(line);
          unfinished = [];
          this.position.offset = at + end;
        }
        unfinished.push(chunk.subarray(end));
        at += chunk.length;
      }
      // A last line may still be being written, so the position passes it only when it is whole.
      const last = Buffer.concat(unfinished);
      const entries = this.parse(last.toString());
      if (entries.length > 0) this.position.offset += last.length;
      yield* entries;
    } finally {
      fs.closeSync(fd);
    }
  }

  private parse(line: string): LogEntry[] {
    this.line++;
    const whole = this.entryIn(line);
    if (whole) return [whole];
    if (!line.trim()) return [];
    this.damaged.push(this.line);
    return line.split(ENTRY_START).flatMap((piece) => this.entryIn(piece.slice(0, piece.lastIndexOf("}") + 1)) ?? []);
  }

  private entryIn(text: string): LogEntry | undefined {
    let value: Fields;
    try {
      value = JSON.parse(text);
    } catch {
      return undefined;
    }
    if (!isObject(value) || !isRecord(value)) return undefined;
    const { lastId } = this.position;
    value.id = this.position.lastId = typeof value.id === "number" && value.id > lastId ? value.id : lastId + 1;
    if (typeof value.at !== "number") value.at = 0;
    return value as LogEntry;
  }
}

type Fields = Record<string, unknown>;

const isObject = (value: unknown): value is Fields => typeof value === "object" && value !== null;
const areStrings = (...values: unknown[]) => values.every((value) => typeof value === "string");
const isCall = (call: unknown) => isObject(call) && areStrings(call.id, call.name, call.arguments);
const areImages = (images: unknown = []) =>
  Array.isArray(images) && images.every((image) => isObject(image) && areStrings(image.media_type, image.data));

/** What each kind of entry must have for the rest of zesdex to rely on it. A schema would triple the time to resume. */
const SHAPES: Record<string, (entry: Fields) => boolean> = {
  user: ({ content, images }) => areStrings(content) && areImages(images),
  assistant: ({ content, calls = [] }) => areStrings(content) && Array.isArray(calls) && calls.every(isCall),
  tool: ({ content, call_id, name, images }) => areStrings(content, call_id, name) && areImages(images),
  session: ({ cwd, version }) => areStrings(cwd) && typeof version === "number",
  handover: ({ step, queued }) =>
    Number.isFinite(step) && Array.isArray(queued) && queued.every((text) => areStrings(text)),
  turn: () => true,
  checkpoint: ({ moment, tree }) => areStrings(moment, tree) && /^[0-9a-f]{40}$/.test(String(tree)),
  undo: ({ from }) => Number.isFinite(from),
  redo: () => true,
  agent: ({ title }) => areStrings(title),
  reflection: () => true,
  fork: ({ from }) => areStrings(from),
  worktree: ({ event, worktree }) =>
    areStrings(event) && (worktree === undefined || (isObject(worktree) && areStrings(worktree.folder, worktree.base))),
  compaction: ({ mask_before, cut }) =>
    Number.isFinite(mask_before) &&
    (cut === undefined || (isObject(cut) && areStrings(cut.note) && Array.isArray(cut.kept))),
  model: ({ choice }) => isObject(choice) && areStrings(choice.provider, choice.model),
  prefix: ({ system, tools }) => areStrings(system) && Array.isArray(tools),
  usage: ({ usage }) => isObject(usage) && Number.isFinite(usage.tokens_in) && Number.isFinite(usage.tokens_out),
  note: ({ kind, message }) => areStrings(kind, message),
  edit: ({ edit }) => isObject(edit) && areStrings(edit.tool, edit.path),
};

const ROLES = ["user", "assistant", "tool"];

function isRecord(value: Fields) {
  const kind = value.role ?? value.type;
  if (typeof kind !== "string" || "role" in value !== ROLES.includes(kind)) return false;
  return Object.hasOwn(SHAPES, kind) && SHAPES[kind]?.(value) === true;
}
