import type { Api, Message, Prefix } from "../protocol/message";
import type { Delta, Effort, Purpose, Reply } from "../protocol/model";
import { Concessions } from "./concessions";
import type { Endpoint } from "./endpoint";
import { exchange } from "./exchange";
import { Rejection } from "./failure";
import { adaptHistory } from "./history";
import { finishReply } from "./reply";
import { Sight } from "./sight";
import type { Wire } from "./wire";

export type ModelRequest = {
  endpoint: Endpoint;
  purpose: Purpose;
  prefix: Prefix;
  /** Already repaired: each call is answered right after its message, and its arguments are a JSON object. */
  messages: readonly Message[];
  temperature: number;
  effort: Effort;
  /** The same for every request that shares a prefix, such as the session's id. */
  cacheKey: string;
  window: number;
  /** The caller's estimate of the whole prompt. */
  promptTokens: number;
  /** How long the server may send nothing, before its headers or after. */
  idleTimeoutMs: number;
  signal: AbortSignal;
  onDelta(delta: Delta): void;
  /** Hears how far the server has read, and an empty text once it has finished. */
  onStatus?(text: string): void;
};

const WIRES: Record<Api, () => Promise<{ wire: Wire }>> = {
  chat: () => import("./wires/chat"),
  responses: () => import("./wires/responses"),
  messages: () => import("./wires/messages"),
};

/**
 * One attempt at a reply: it throws a `ModelError` and leaves retrying to the caller. Only a request that is refused
 * for something optional is sent again, without it. On abort it rejects with the signal's reason.
 */
export async function streamReply(request: ModelRequest): Promise<Reply> {
  const { wire } = await WIRES[request.endpoint.api]();
  const concessions = new Concessions(request.endpoint);
  const sight = new Sight(request.endpoint, request.messages);
  let streamed = false;
  const onDelta = (delta: Delta) => {
    streamed = true;
    request.onDelta(delta);
  };

  // Each round gives up one more of a fixed list of options, so the loop ends.
  for (;;) {
    const messages = adaptHistory({ ...request, messages: sight.shown() }, concessions);
    const body = wire.body({ ...request, messages }, concessions);
    try {
      const draft = await exchange(request, wire.path, body, wire.reader(onDelta, request.onStatus));
      concessions.remember();
      const reply = await finishReply(draft, request);
      return { ...reply, warnings: [...reply.warnings, ...sight.remember()] };
    } catch (error) {
      request.signal.throwIfAborted();
      if (streamed || !(error instanceof Rejection)) throw error;
      if (!concessions.concede(error.complaint) && !sight.concede(error)) throw error;
    }
  }
}
