import { isRecord, parseJson } from "../protocol/json";
import { isErrorPayload, readComplaint } from "./complaint";
import type { Endpoint } from "./endpoint";
import { brokenReply, Rejection, wrongServer } from "./failure";
import { readText, send, urlOf } from "./http";
import { type Price, priceOf } from "./prices";

export type ModelInfo = { id: string; window?: number; price?: Price };

const TIME_LIMIT_MS = 10_000;
const LARGEST_LIST = 16 * 1024 * 1024;
const WINDOW_FIELDS = ["context_length", "context_window", "max_model_len", "max_context_length", "max_input_tokens"];

/** The models that a server offers, in its own order. Throws a `ModelError`, or the reason of an aborted `signal`. */
export async function listModels(endpoint: Endpoint, signal?: AbortSignal): Promise<ModelInfo[]> {
  const url = urlOf(endpoint, "/models");
  // Anthropic's list comes in pages of 20 otherwise.
  if (endpoint.api === "messages") url.searchParams.set("limit", "1000");
  const body = parseJson(await download(endpoint, url, signal));
  if (isErrorPayload(body)) throw new Rejection(readComplaint(body), endpoint, url);
  // Ollama with no models has `data: null`.
  const entries = isRecord(body) && "data" in body ? (body.data ?? []) : body;
  if (!Array.isArray(entries)) throw wrongServer(endpoint, url, "did not answer with a list of models");
  return entries.filter(isRecord).flatMap(describeModel);
}

/** Throws a `ModelError` unless the server answers, and takes the key. */
export async function checkKey(endpoint: Endpoint) {
  const path = endpoint.atVendor && endpoint.quirks.keyCheckPath;
  await (path ? download(endpoint, urlOf(endpoint, path)) : listModels(endpoint));
}

async function download(endpoint: Endpoint, url: URL, cancel?: AbortSignal) {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(brokenReply(url, "took too long")), TIME_LIMIT_MS);
  const signal = cancel ? AbortSignal.any([cancel, deadline.signal]) : deadline.signal;
  try {
    const text = await readText(await send(endpoint, url, { signal }), LARGEST_LIST);
    signal.throwIfAborted();
    return text;
  } finally {
    clearTimeout(timer);
  }
}

export function describeModel(entry: Record<string, unknown>): ModelInfo[] {
  const { id, meta, pricing } = entry;
  if (typeof id !== "string") return [];
  const sizes = [isRecord(meta) && meta.n_ctx, ...WINDOW_FIELDS.map((field) => entry[field])];
  const window = sizes.map(Number).find((size) => size > 0);
  return [{ id, window, price: statedPrice(pricing) ?? priceOf(id) }];
}

/** OpenRouter states dollars a token, as strings, and -1 where the price varies. */
function statedPrice(pricing: unknown): Price | undefined {
  if (!isRecord(pricing)) return undefined;
  const [input, output, cacheRead, cacheWrite] = ["prompt", "completion", "input_cache_read", "input_cache_write"]
    .map((field) => Number.parseFloat(String(pricing[field])))
    .map((perToken) => (perToken >= 0 ? Math.round(perToken * 1e12) / 1e6 : undefined));
  return input === undefined || output === undefined ? undefined : { input, output, cacheRead, cacheWrite };
}
