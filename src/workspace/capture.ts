import { Excerpt, HEAD_BYTES, TAIL_BYTES } from "./excerpt";
import { Spill } from "./spill";

/** A command's output: an excerpt for the model, and a file for what does not fit in one. */
export class Capture {
  readonly #unread = new Excerpt();
  readonly #spill?: Spill;
  #bytes = 0;

  constructor(spillPath?: string) {
    if (spillPath) this.#spill = new Spill(spillPath);
  }

  push(chunk: Uint8Array): void {
    this.#bytes += chunk.length;
    this.#unread.push(chunk);
    this.#spill?.write(chunk);
  }

  /** What is new since the last call. When that is cut, its last line names the file. */
  take(): string {
    const pointer = this.#unread.isCut && this.#spill?.pointer;
    const text = this.#unread.take();
    return pointer ? `${text.trimEnd()}\n${pointer}\n` : text;
  }

  /** Keeps the file only if the output is too long for one excerpt. */
  close(): void {
    if (this.#bytes > HEAD_BYTES + TAIL_BYTES) this.#spill?.close();
    else this.#spill?.discard();
  }
}
