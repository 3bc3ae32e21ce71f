import { UsageError } from "../protocol/errors";
import type { Api } from "../protocol/message";
import type { ModelChoice } from "../protocol/model";
import type { Env } from "../protocol/permission";
import { PRESETS, type Preset, type Quirks } from "./presets";

/** Where and how to reach a model. It holds the key, so it must never be logged. */
export type Endpoint = {
  provider: string;
  model: string;
  api: Api;
  /** What paths such as `/models` are added to. */
  baseUrl: string;
  apiKey?: string;
  keyVariable?: string;
  /** Whether this is a hosted vendor's own address, not a proxy or a local server. */
  atVendor: boolean;
  headers: Record<string, string>;
  quirks: Quirks;
  /** The session's, for its proxy and certificate authorities. */
  env: Env;
};

export class MissingKey extends UsageError {}

const variable = (env: Env, name?: string) => (name && env[name]?.trim()) || undefined;

/** The first preset whose key is set. */
export const providerWithKey = (env: Env) =>
  Object.entries(PRESETS).find(([, preset]) => variable(env, preset.keyVariable))?.[0];

export function resolveEndpoint(choice: ModelChoice, env: Env, savedKey?: string): Endpoint {
  const { provider, model } = choice;
  const preset = Object.hasOwn(PRESETS, provider) ? PRESETS[provider] : undefined;
  const url = addressOf(choice, preset, env);
  const { keyVariable, quirks = {} } = preset ?? {};
  const atVendor = preset?.keyVariable !== undefined && url.origin === new URL(preset.baseUrl).origin;
  const api = choice.api ?? (atVendor ? undefined : preset?.apiElsewhere) ?? preset?.api ?? "chat";

  const apiKey =
    headerSafe(variable(env, keyVariable), `The key in ${keyVariable}`) ??
    headerSafe(savedKey?.trim() || undefined, `The saved key for ${provider}`);
  if (atVendor && !apiKey) {
    throw new MissingKey(`There is no API key for ${preset.label}. Set ${keyVariable}, or choose another --provider.`);
  }

  const headers: Record<string, string> = {};
  for (const [header, name] of Object.entries(quirks.headerVariables ?? {})) {
    const value = atVendor && headerSafe(variable(env, name), name);
    if (value) headers[header] = value;
  }
  return {
    provider,
    model,
    api,
    baseUrl: rootOf(url, api, preset),
    apiKey,
    keyVariable,
    atVendor,
    headers,
    quirks,
    env,
  };
}

function addressOf({ provider, base_url }: ModelChoice, preset: Preset | undefined, env: Env) {
  if (base_url) return parseUrl(base_url, "The base URL");
  if (preset) return parseUrl(variable(env, preset.baseUrlVariable) ?? preset.baseUrl, preset.baseUrlVariable);
  const known = Object.keys(PRESETS).join(", ");
  throw new UsageError(`Unknown provider "${provider}". Choose one of ${known}, or give its address with --base-url.`);
}

export function parseUrl(text: string, source: string) {
  const url = URL.parse(text);
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  throw new UsageError(`${source} is "${text}", which is not an http(s) URL. Write it like http://localhost:8080/v1.`);
}

/** By custom, a base URL for Anthropic's format leaves out `/v1`; people leave it off a local server's too. */
function rootOf(url: URL, api: Api, preset: Preset | undefined) {
  const path = url.pathname.replace(/\/+$/, "");
  const bareLocalServer = preset && !preset.keyVariable && !path;
  const impliesVersion = api === "messages" || preset?.api === "messages" || bareLocalServer;
  const root = new URL(url);
  root.pathname = impliesVersion && !path.endsWith("/v1") ? `${path}/v1` : path;
  return root.href;
}

function headerSafe(value: string | undefined, source: string) {
  if (value === undefined || /^[ -~]+$/.test(value)) return value;
  throw new UsageError(`${source} holds a line break or a character that is not ASCII. Copy it again.`);
}
