import type { Api, AssistantMessage } from "./message";

export const EFFORTS = ["auto", "low", "medium", "high"] as const;
/** How hard the model reasons; `auto` leaves that to the provider. */
export type Effort = (typeof EFFORTS)[number];

export type Purpose = "turn" | "worker" | "subagent" | "review" | "compaction" | "reflection" | "judge";

/** The provider whose models zesdex downloads and runs itself. */
export const LOCAL = "local";

/** Which model a session talks to. It holds no key, so it can be logged. */
export type ModelChoice = { provider: string; model: string; base_url?: string; api?: Api };

export type Usage = {
  /** The whole prompt, cached tokens included. */
  tokens_in: number;
  tokens_out: number;
  tokens_cached?: number;
  /** US dollars, where the price is known. */
  cost?: number;
};

export type Reply = {
  message: AssistantMessage;
  usage: Usage;
  /** `length`: cut off by the output limit. `pause`: the provider wants to be asked again to go on. */
  stop: "end" | "length" | "refusal" | "pause";
  /** For the user, such as a server that cut the prompt. */
  warnings: string[];
};

export type Delta = { kind: "text" | "reasoning"; text: string };

export type ModelFailure =
  { kind: "transient"; retryAfterMs?: number } | { kind: "overflow"; window?: number } | { kind: "fatal" };

/** A failed request. The message is for the user: the cause, then the way out. */
export class ModelError extends Error {
  constructor(
    message: string,
    readonly failure: ModelFailure,
  ) {
    super(message);
  }
}
