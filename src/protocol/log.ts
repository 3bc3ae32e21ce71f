import type { EditRecord, Logged, Message, Prefix } from "./message";
import type { ModelChoice, Purpose, Usage } from "./model";

/** The version of a session's files. A session with a higher one is refused. */
export const FORMAT_VERSION = 1;

/** What is appended to a log. A message has a `role`; everything else has a `type`. */
export type LogRecord =
  | Message
  | { type: "session"; version: number; cwd: string }
  | { type: "model"; choice: ModelChoice }
  | ({ type: "prefix" } & Prefix)
  | { type: "usage"; usage: Usage; purpose?: Purpose; model?: string }
  | { type: "note"; kind: string; message: string }
  | { type: "edit"; edit: EditRecord };

/** A line of a log. `at` is in unix ms. */
export type LogEntry = LogRecord & { id: number; at: number };

export const isMessage = (entry: LogEntry): entry is LogEntry & Logged => "role" in entry;

export const note = (kind: string, message: string): LogRecord => ({ type: "note", kind, message });

/** What `session.json` holds. */
export type SessionInfo = {
  version: number;
  id: string;
  cwd: string;
  title: string;
  created_at: number;
  /** When the last message was logged. */
  updated_at: number;
  message_count: number;
  choice?: ModelChoice;
};
