import { repair } from "../context/repair";
import { TokenMeter } from "../context/token-meter";
import { streamReply } from "../llm/stream";
import { estimateTokens } from "../llm/tokens";
import { Failure } from "../protocol/errors";
import type { Message, Prefix } from "../protocol/message";
import type { Delta, Purpose, Reply } from "../protocol/model";
import { type Settings, windowOf } from "../protocol/settings";
import { type ChosenModel, noKeyMessage } from "./model-choice";

export type Question = {
  purpose: Purpose;
  prefix: Prefix;
  messages: readonly Message[];
  signal: AbortSignal;
  onDelta?(delta: Delta): void;
};

/** A session's line to its model. Every request is built here, so every history is repaired first. */
export class ModelLink {
  readonly meter = new TokenMeter(estimateTokens);

  constructor(
    public chosen: ChosenModel,
    public settings: Settings,
    private readonly sessionId: string,
  ) {}

  get window() {
    return windowOf(this.settings);
  }

  async ask({ purpose, prefix, messages, signal, onDelta = () => {} }: Question): Promise<Reply> {
    const { endpoint, choice } = this.chosen;
    if (!endpoint) throw new Failure(noKeyMessage(choice.provider));
    return streamReply({
      endpoint,
      purpose,
      prefix,
      messages: repair(messages),
      temperature: this.settings.temperature,
      effort: this.settings.effort,
      cacheKey: this.sessionId,
      window: this.window,
      promptTokens: this.meter.total(prefix, messages),
      idleTimeoutMs: this.settings.idle_timeout * 1000,
      signal,
      onDelta,
    });
  }
}
