import { CALL_AS_TEXT, hasCallAsText, reminderMessage } from "../context/reminders";
import { failedResult } from "../context/repair";
import { DENIED } from "../context/signals";
import { type LogRecord, note } from "../protocol/log";
import { ModelError, type Reply } from "../protocol/model";
import { NOBODY_TO_ASK } from "../protocol/permission";

const FIRST_BACKOFF_MS = 400;
const LONGEST_BACKOFF_MS = 30_000;
/** A server that asks for a longer wait is reported instead. */
const LONGEST_WAIT_MS = 10 * 60_000;

/** How long to wait before trying again after `attempt` failures, or `undefined` if `error` is not worth it. */
export function retryDelay(error: unknown, attempt: number): number | undefined {
  if (!(error instanceof ModelError) || error.failure.kind !== "transient") return undefined;
  const asked = error.failure.retryAfterMs;
  if (asked !== undefined) return asked <= LONGEST_WAIT_MS ? asked : undefined;
  return Math.round(Math.min(FIRST_BACKOFF_MS * 2 ** attempt, LONGEST_BACKOFF_MS) * (0.75 + Math.random() / 4));
}

const CUT_CALL =
  "Not run: your reply reached the output limit in the middle of this call. Do it in smaller pieces, " +
  "such as a short write followed by edits.";

/** What to log for a reply, and whether the model has more to do. A turn asks for a redo, and passes on a warning, once. */
export function digest(reply: Reply, sofar?: { askedToRedo: boolean; warned: boolean }) {
  const { message, usage, stop, warnings } = reply;
  // A warning means that the server's count cannot be trusted.
  const context_tokens = warnings.length > 0 ? undefined : usage.tokens_in + usage.tokens_out;
  const records: LogRecord[] = [
    { ...message, context_tokens },
    { type: "usage", usage },
  ];
  const warn = (text: string) => records.push(note("warning", text));

  const lastCall = message.calls?.at(-1);
  const wroteCall = hasCallAsText(message);
  const redo = wroteCall && !sofar?.askedToRedo;
  if (stop === "length" && lastCall) records.push(failedResult(lastCall, CUT_CALL));
  else if (stop === "length") warn("The reply was cut off by the model's output limit. Say “continue” for the rest.");
  else if (stop === "refusal") warn("The model declined to answer. Reword the request, or change the model.");
  else if (!lastCall && stop === "end" && !message.content.trim()) warn("The model's reply was empty. Ask again.");
  if (wroteCall) {
    const remedy = redo ? "It was asked to redo it." : "Check that this model and server support tools.";
    warn(`The model wrote a tool call as text, so nothing ran. ${remedy}`);
  }
  if (redo) records.push(reminderMessage(CALL_AS_TEXT));
  if (!sofar?.warned) warnings.forEach(warn);
  return {
    records,
    unfinished: redo || stop === "pause" || lastCall !== undefined,
    askedToRedo: sofar?.askedToRedo || redo,
    warned: sofar?.warned || warnings.length > 0,
  };
}

export function denial(reason = "") {
  if (reason === NOBODY_TO_ASK) return `Denied: ${reason}. Go on without it.`;
  if (reason.trim()) return `${DENIED}, and says: ${reason}`;
  return `${DENIED}. Do not try it again in another form: go on without it, or ask what they want.`;
}
