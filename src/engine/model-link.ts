import { SHARE } from "../context/compaction-plan";
import { repair } from "../context/repair";
import { TokenMeter } from "../context/token-meter";
import { streamReply } from "../llm/stream";
import { estimateTokens, loadTokenizer } from "../llm/tokens";
import { Failure } from "../protocol/errors";
import type { Message, Prefix } from "../protocol/message";
import { type Delta, ModelError, type Purpose, type Reply } from "../protocol/model";
import { type Settings, windowOf } from "../protocol/settings";
import type { DataFolder } from "../store/data-folder";
import { saveStatedWindow, statedWindows } from "../store/windows";
import { type ChosenModel, noKeyMessage } from "./model-choice";

/** How far short of the real count a quarter of the length can fall, as it does for Chinese. */
const WORST_UNDERESTIMATE = 6;
/** After an overflow that names no window, the window is taken to be this share of what was sent. */
const GUESSED_SHARE = 0.75;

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
  private readonly windows: Record<string, number>;

  constructor(
    public chosen: ChosenModel,
    public settings: Settings,
    private readonly sessionId: string,
    private readonly data: DataFolder,
  ) {
    this.windows = statedWindows(data);
  }

  get window() {
    return Math.min(windowOf(this.settings), this.windows[this.windowKey] ?? Infinity);
  }

  /** Whether the next request needs a compaction first. The tokenizer loads only if the answer could depend on it. */
  async isCrowded(prefix: Prefix, messages: readonly Message[]) {
    const limit = this.window * SHARE.crowded;
    const { reported, counted } = this.meter.measure(prefix, messages);
    if (reported + counted * WORST_UNDERESTIMATE <= limit) return false;
    this.meter.use(await loadTokenizer());
    return this.meter.total(prefix, messages) > limit;
  }

  async ask({ purpose, prefix, messages, signal, onDelta = () => {} }: Question): Promise<Reply> {
    const { endpoint, choice } = this.chosen;
    if (!endpoint) throw new Failure(noKeyMessage(choice.provider));
    const promptTokens = this.meter.total(prefix, messages);
    try {
      return await streamReply({
        endpoint,
        purpose,
        prefix,
        messages: repair(messages),
        temperature: this.settings.temperature,
        effort: this.settings.effort,
        cacheKey: this.sessionId,
        window: this.window,
        promptTokens,
        idleTimeoutMs: this.settings.idle_timeout * 1000,
        signal,
        onDelta,
      });
    } catch (error) {
      // Only a request that has tools is a whole history; the others are shrunk by their callers.
      if (error instanceof ModelError && error.failure.kind === "overflow" && prefix.tools.length > 0) {
        this.learnWindow(error.failure.window, promptTokens);
      }
      throw error;
    }
  }

  /** After this, the request that overflowed is either crowded or has a smaller output limit. */
  private learnWindow(stated: number | undefined, promptTokens: number) {
    if (stated && stated < this.window) {
      this.windows[this.windowKey] = stated;
      saveStatedWindow(this.data, this.windowKey, stated);
    } else {
      // A guess lasts only as long as this session is open.
      this.windows[this.windowKey] = Math.min(this.window, Math.floor(promptTokens * GUESSED_SHARE));
    }
  }

  private get windowKey() {
    return `${this.chosen.endpoint?.baseUrl} ${this.chosen.choice.model}`;
  }
}
