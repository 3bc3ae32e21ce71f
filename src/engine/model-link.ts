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
import type { LocalEngine } from "./local-engine";
import { type ChosenModel, obstacleTo, servedAt } from "./model-choice";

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
  /** What servers have stated on an overflow, in any session. */
  private readonly remembered: Record<string, number>;
  /** What overflows have shown in this session. */
  private readonly windows: Record<string, number> = {};
  private readonly siblings: ModelLink[] = [];
  private engine?: LocalEngine;
  private waiting = new AbortController();

  constructor(
    public chosen: ChosenModel,
    public settings: Settings,
    private readonly sessionId: string,
    private readonly data: DataFolder,
    private readonly onStatus: (text: string) => void,
  ) {
    this.remembered = statedWindows(data);
  }

  get window() {
    const { served, local } = this.chosen;
    const stated = local?.window ?? served?.window ?? this.remembered[this.windowKey];
    return Math.min(windowOf(this.settings), stated ?? Infinity, this.windows[this.windowKey] ?? Infinity);
  }

  /** A line to another model, which closes with this one. */
  sibling(chosen: ChosenModel) {
    const link = new ModelLink(chosen, this.settings, this.sessionId, this.data, this.onStatus);
    this.siblings.push(link);
    return link;
  }

  /** Lets go of the local engine. */
  async close() {
    this.stopWaiting();
    await Promise.all([this.engine?.release(), ...this.siblings.splice(0).map((link) => link.close())]);
  }

  /** Some models tell their window only once they are loaded. Call this before a step's prefix is built. */
  async settleWindow() {
    const { chosen } = this;
    const { signal } = this.waiting;
    if (chosen.local) {
      await this.reach(signal).catch((error) => signal.aborted || Promise.reject(error));
    } else if (chosen.endpoint && chosen.served?.loaded === false) {
      if (chosen.served.kind === "ollama") {
        this.onStatus(`Loading ${chosen.choice.model}`);
        await (await import("../llm/local-server")).loadInOllama(chosen.endpoint, signal);
      }
      chosen.served = (await servedAt(chosen.endpoint)) ?? chosen.served;
    }
  }

  /** Ends `settleWindow` early. The turn machine cannot, because it waits for a step that is being logged. */
  stopWaiting() {
    this.waiting.abort();
    this.waiting = new AbortController();
    for (const link of this.siblings) link.stopWaiting();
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
    const endpoint = await this.reach(signal);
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
        onStatus: this.onStatus,
      });
    } catch (error) {
      if (error instanceof ModelError && error.failure.kind === "transient") await this.engine?.doubt();
      // Only a request that has tools is a whole history; the others are shrunk by their callers.
      if (error instanceof ModelError && error.failure.kind === "overflow" && prefix.tools.length > 0) {
        this.learnWindow(error.failure.window, promptTokens);
      }
      throw error;
    }
  }

  private async reach(signal: AbortSignal) {
    const { chosen, engine: former } = this;
    const obstacle = obstacleTo(chosen);
    if (obstacle) throw new Failure(obstacle);
    this.engine = chosen.local;
    // Two models may not fit in memory together.
    if (former !== chosen.local) await former?.release();
    const endpoint = chosen.endpoint ?? (await chosen.local?.endpoint({ signal, onProgress: this.onStatus }));
    if (!endpoint) throw new Failure(`${chosen.choice.provider} has no address.`);
    return endpoint;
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
