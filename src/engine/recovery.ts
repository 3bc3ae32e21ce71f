import { failedResult, INTERRUPTED, unansweredCalls } from "../context/repair";
import type { LogRecord } from "../protocol/log";
import type { Logged } from "../protocol/message";
import type { SessionStore } from "../store/session-store";
import { readSpill } from "../workspace/spill";
import { spillPathOf } from "./call-path";

/** What to log so that a session which was not closed is whole again. Nothing is run a second time. */
export function recoveryRecords(store: SessionStore, messages: readonly Logged[]): LogRecord[] {
  return unansweredCalls(messages).map((call) => {
    const printed = readSpill(spillPathOf(store.path("output"), messages, call));
    return failedResult(call, printed ? `${INTERRUPTED} It had printed:\n${printed}` : INTERRUPTED);
  });
}
