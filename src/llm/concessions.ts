import type { Replay } from "../protocol/message";
import type { Complaint } from "./complaint";
import type { Endpoint } from "./endpoint";

/** What a request can do without, and how a server that refuses it says so. The first match is given up first. */
const REFUSALS = {
  replay:
    /bound to a different conversation|signature|encrypted.content.*(verif|decrypt)|invalid_encrypted|blocks.*cannot be modified|without its required|items are not persisted/i,
  temperature: /temperature/i,
  stream_options: /stream_options|include_usage/i,
  prompt_cache_key: /prompt_cache_key/i,
  return_progress: /return_progress/i,
  cache_control: /cache_control|prompt caching/i,
  encrypted_reasoning: /encrypted.content|\binclude\b/i,
  reasoning_summary: /reasoning.summar/i,
  reasoning_content: /reasoning_(content|details)|messages.*\breasoning\b/i,
  adaptive_thinking: /adaptive|thinking/i,
  effort: /effort|output_config|\breasoning\b|does not support thinking/i,
  thinking_budget: /thinking|budget_tokens/i,
  free_call_ids: /tool.?call.?id|tool_(use|calls\W*\d+)\W*id/i,
  free_role_order: /roles must alternate|role 'user' after|successive user/i,
};

export type Option = keyof typeof REFUSALS;

/** Chat templates that throw, and some proxies, refuse with a 500; a reasoning item that is not stored is a 404. */
const REFUSING_STATUSES = [400, 404, 422, 500];
const STATED_OUTPUT_LIMIT = /max_tokens: \d+ > (\d+)/;
const STATED_ROOM = /context limit: (\d+) \+ \d+ > (\d+)/;
/** With less room than this, compacting is better than asking for a shorter reply. */
const USEFUL_ROOM = 2048;

type Lessons = { refused: ReadonlySet<Option>; outputLimit: number };

const lessonsByModel = new Map<string, Lessons>();
/** A bad signature condemns only the replays that were sent with it, not those that the model makes later. */
const spoiledReplays = new WeakSet<Replay>();

/** What one request leaves out so that its server accepts it. It starts from what earlier requests found. */
export class Concessions {
  private readonly key: string;
  private readonly model: string;
  private readonly refused: Set<Option>;
  private readonly offered = new Set<Option>();
  private readonly replays = new Set<Replay>();
  private modelLimit: number;
  private room = Infinity;

  constructor({ provider, api, baseUrl, model, quirks }: Endpoint) {
    this.key = `${provider} ${api} ${baseUrl} ${model}`;
    this.model = model;
    const lessons = lessonsByModel.get(this.key);
    this.refused = new Set(lessons?.refused ?? quirks.refuses);
    this.modelLimit = lessons?.outputLimit ?? Infinity;
  }

  /** The most output tokens that the server has said it allows. */
  get outputLimit() {
    return Math.min(this.modelLimit, this.room);
  }

  /** Ask only about what will be sent if allowed: a complaint is matched against just those options. */
  allows(option: Option) {
    if (this.refused.has(option)) return false;
    this.offered.add(option);
    return true;
  }

  allowsReplay(replay: Replay) {
    if (spoiledReplays.has(replay)) return false;
    this.replays.add(replay);
    return this.allows("replay");
  }

  /** Gives up what the complaint blames. False when there is nothing to give up, so asking again is pointless. */
  concede({ status, message, labels }: Complaint) {
    if (!REFUSING_STATUSES.includes(status)) return false;
    if (this.lowerOutputLimit(message)) return true;
    // A model's own name may hold a word such as "thinking".
    const said = `${message} ${labels}`.replace(new RegExp(`\\b${RegExp.escape(this.model)}\\b`, "g"), "");
    const blames = (option: Option) => this.offered.has(option) && REFUSALS[option].test(said);
    const option = (Object.keys(REFUSALS) as Option[]).find(blames);
    if (!option) return false;
    this.refused.add(option);
    this.offered.clear();
    return true;
  }

  /** Call once the request has succeeded, so that a wrong guess at the cause is never kept. */
  remember() {
    if (this.refused.delete("replay")) for (const replay of this.replays) spoiledReplays.add(replay);
    lessonsByModel.set(this.key, { refused: this.refused, outputLimit: this.modelLimit });
  }

  /** Each of the two limits is lowered at most once. */
  private lowerOutputLimit(message: string) {
    const limit = Number(STATED_OUTPUT_LIMIT.exec(message)?.[1]);
    if (limit > 0 && this.modelLimit === Infinity) {
      this.modelLimit = limit;
      return true;
    }
    const [, prompt, window] = STATED_ROOM.exec(message) ?? [];
    const room = Number(window) - Number(prompt);
    if (room >= USEFUL_ROOM && this.room === Infinity) {
      this.room = room;
      return true;
    }
    return false;
  }
}
