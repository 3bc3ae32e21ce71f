import type { AssistantMessage, Image, Logged, ToolDetails, UserMessage } from "./message";
import type { Delta, Usage } from "./model";
import type { Approval } from "./permission";

/** `handed_over`: the turn is not finished, and goes on in the daemon. */
export type Outcome = "done" | "failed" | "cancelled" | "handed_over";

/** What happens in a turn. The session folds these, and `run --json` prints them. */
export type TurnEvent =
  | { type: "AssistantMessage"; message: Logged<AssistantMessage> }
  | {
      type: "ToolResult";
      id: number;
      call_id: string;
      name: string;
      output: string;
      is_error: boolean;
      subject?: string;
      details?: ToolDetails;
      /** For the session's own history. Front ends get no images. */
      images?: Image[];
    }
  | ({ type: "Usage" } & Usage)
  | { type: "Error"; message: string }
  | { type: "Compacted"; messages: Logged[] }
  | { type: "SystemNote"; kind: string; message: string }
  /** `usage`: it failed for how it was asked for. `more`: a queued prompt starts the next turn at once. */
  | { type: "Done"; session_id: string; outcome: Outcome; usage?: true; more?: true };

/** Everything that changes a session's history or transcript. */
export type HistoryEvent = TurnEvent | { type: "UserMessage"; message: Logged<UserMessage> };

/** Work in progress. None of it is logged: a later TurnEvent holds the result. */
export type ProgressEvent =
  | ({ type: "Delta" } & Delta)
  | { type: "ToolStart"; call_id: string; name: string; subject: string }
  | { type: "ToolOutput"; call_id: string; text: string }
  /** What the turn waits for, such as "Reading the prompt: 40%". An empty text, a delta or a result ends it. */
  | { type: "Status"; text: string }
  /** The deltas since the last message are void. */
  | { type: "Retry"; message: string; attempt: number; delay_ms: number }
  | { type: "ApprovalNeeded"; approval: Approval };

export type PortEvent = HistoryEvent | ProgressEvent;

const TURN_EVENTS: ReadonlySet<string> = new Set<TurnEvent["type"]>([
  "AssistantMessage",
  "ToolResult",
  "Usage",
  "Error",
  "Compacted",
  "SystemNote",
  "Done",
]);

export const isTurnEvent = (event: PortEvent): event is TurnEvent => TURN_EVENTS.has(event.type);
