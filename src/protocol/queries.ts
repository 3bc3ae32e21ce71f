import type { TranscriptEntry } from "./snapshot";

/** One client's look-ups, by name. */
export type Queries = {
  /** Up to `limit` entries before `seq` `before`, oldest first, read from the log. */
  transcript: { request: { before: number; limit: number }; answer: TranscriptEntry[] };
};

export type QueryName = keyof Queries;
export type Query<Name extends QueryName = QueryName> = { type: Name } & Queries[Name]["request"];
export type Answer<Name extends QueryName> = Queries[Name]["answer"];
