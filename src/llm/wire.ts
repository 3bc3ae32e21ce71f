import type { ToolCall } from "../protocol/message";
import type { Delta, Reply } from "../protocol/model";
import type { Concessions } from "./concessions";
import type { BilledTokens } from "./prices";
import type { ModelRequest } from "./stream";

/** A reply as the server gave it: ids may be missing, and so may usage. */
export type Draft = {
  text: string;
  reasoning: string;
  calls: ToolCall[];
  /** What the wire needs, beyond the text and the calls, to send this reply back. */
  replay?: unknown;
  tokens?: Partial<BilledTokens>;
  cost?: number;
  stop: Reply["stop"];
};

/** `end`: nothing follows. `error`: the stream reports a failure, in the shape of an error body. */
export type Verdict = "end" | { error: unknown } | undefined;

/** Folds one response's events into a draft. */
export type Reader<Event = unknown> = {
  take(event: Event): Verdict;
  /** Undefined if the stream was cut short. `closed` tells whether the server sent `[DONE]`. */
  result(closed: boolean): Draft | undefined;
};

/** One of the formats in which models are spoken to. */
export type Wire = {
  path: string;
  body(request: ModelRequest, concessions: Concessions): object;
  reader(onDelta: (delta: Delta) => void, onStatus?: (text: string) => void): Reader;
};

/** Gathers a reply's text and reasoning while passing each piece on. */
export function gatherProse(onDelta: (delta: Delta) => void) {
  const prose = { text: "", reasoning: "" };
  const add = (kind: Delta["kind"], text: string | null | undefined) => {
    if (!text) return;
    prose[kind] += text;
    onDelta({ kind, text });
  };
  return { prose, add };
}
