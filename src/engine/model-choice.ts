import { type Endpoint, MissingKey, providerWithKey, resolveEndpoint } from "../llm/endpoint";
import type { ServedModel } from "../llm/local-server";
import { PRESETS } from "../llm/presets";
import { messageOf, UsageError } from "../protocol/errors";
import { LOCAL, type ModelChoice } from "../protocol/model";
import type { Env } from "../protocol/permission";
import type { SessionOptions } from "../protocol/session-options";
import type { Settings } from "../protocol/settings";
import type { DataFolder } from "../store/data-folder";
import type { LocalEngine } from "./local-engine";

const DEFAULT_PROVIDER = "openai";

export type Sources = {
  data: DataFolder;
  cwd: string;
  flags: Partial<ModelChoice> & Pick<SessionOptions, "unattended" | "offline" | "yes">;
  /** What a resumed session last used. */
  logged?: ModelChoice;
  env: Env;
  settings: Settings;
  /** The keys from `/login`, by provider. */
  keys: Record<string, string>;
};

export type ChosenModel = {
  /** For the log. It has an address only if a flag gave one, so that the environment and settings stay in charge. */
  choice: ModelChoice;
  /** Absent while the provider has no key, and for `local`. */
  endpoint?: Endpoint;
  /** What a local server says of the model, and what kind of server it is. */
  served?: ServedModel & { kind: string };
  /** For the provider `local`. */
  local?: LocalEngine;
  /** What was decided for the user, who should be told. */
  notice?: string;
};

/** The provider that the settings speak of: the one that they name, else the first that has a key. */
export function configuredProvider({ flags, env, settings, keys }: Sources) {
  const addressed = flags.base_url || settings.base_url || env.OPENAI_BASE_URL;
  return settings.provider ?? ((!addressed && (providerWithKey(env) ?? Object.keys(keys)[0])) || DEFAULT_PROVIDER);
}

/** Whether the user has set no key, provider or address. Only then are local servers looked for. */
export function isUndecided({ flags, env, settings, keys }: Sources) {
  const addressed = flags.base_url || settings.base_url || env.OPENAI_BASE_URL;
  return !(flags.provider || settings.provider || addressed || providerWithKey(env) || Object.keys(keys).length > 0);
}

export const noKeyMessage = (provider: string) =>
  [
    `There is no API key for ${provider}. To get a model, do one of these:`,
    `- Set ${PRESETS[provider]?.keyVariable}, use /login in zesdex, or choose another --provider.`,
    "- Start Ollama, LM Studio or llama.cpp with a chat model, or give a server's address with --base-url.",
    "- Add --provider local, which downloads an open model and runs it on this machine.",
  ].join("\n");

/** Why no request can be sent yet, if that is so. */
export function obstacleTo({ choice, endpoint, local }: ChosenModel) {
  if (local) return local.question && `${local.question}\nTo agree to the download, add --yes.`;
  return endpoint ? undefined : noKeyMessage(choice.provider);
}

/** Whether it may have the endpoints of Ollama, LM Studio or llama.cpp. */
export function isLocalServer({ provider, keyVariable, apiKey, api, baseUrl }: Endpoint) {
  if (PRESETS[provider] && !keyVariable) return true;
  return api === "chat" && !apiKey && /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(baseUrl).hostname);
}

/** Where `provider` is, and which model was named for it: a model or an address means nothing to another provider. */
export function placeOf(provider: string, sources: Sources) {
  const { flags, logged, env, settings, keys } = sources;
  const preset = PRESETS[provider];
  const earlier = logged?.provider === provider ? logged : undefined;
  const saved = configuredProvider(sources) === provider ? settings : undefined;
  const base_url = flags.base_url ?? earlier?.base_url;
  const fromEnv = preset?.baseUrlVariable && env[preset.baseUrlVariable];
  const place = { provider, base_url: base_url ?? (fromEnv ? undefined : saved?.base_url), api: saved?.api };
  return {
    base_url,
    named: flags.model ?? earlier?.model ?? saved?.model ?? preset?.defaultModel,
    /** Undefined while the provider has no key. */
    endpointFor: (model: string) => unlessKeyless(() => resolveEndpoint({ ...place, model }, env, keys[provider])),
  };
}

/** Flags beat the session's own record, which beats the environment, which beats settings. */
export async function chooseModel(sources: Sources): Promise<ChosenModel> {
  const { flags, logged, settings, keys } = sources;
  const provider = flags.provider?.toLowerCase() ?? logged?.provider ?? configuredProvider(sources);
  const { base_url, named, endpointFor } = placeOf(provider, sources);
  if (provider === LOCAL) {
    if (flags.offline) return { choice: { provider, model: named ?? "" } };
    return (await import("./local-engine")).chooseLocal(named, sources);
  }

  const place = endpointFor(named ?? "");
  if (!place && flags.unattended && !flags.offline && !logged && isUndecided(sources)) {
    const found = await chooseFound(sources);
    if (found) return found;
  }
  const served = place && !flags.offline ? await servedAt(place) : undefined;
  const model = named ?? served?.id ?? (place ? await firstModelAt(place) : "");
  const guessed = !flags.provider && !logged && !settings.provider && provider !== DEFAULT_PROVIDER;
  const reason = keys[provider] ? "its key is saved" : `${PRESETS[provider]?.keyVariable} is set`;
  return {
    choice: { provider, model, base_url },
    endpoint: endpointFor(model),
    served,
    notice: guessed ? `Using ${provider} (${model}), because ${reason}.` : undefined,
  };
}

/** What a local server says of the endpoint's model, or of its best one if the endpoint names none. */
export async function servedAt(endpoint: Endpoint): Promise<ChosenModel["served"]> {
  if (!isLocalServer(endpoint)) return undefined;
  const { bestFirst, inspectServer, isNamed } = await import("../llm/local-server");
  const server = await inspectServer(endpoint, endpoint.model);
  if (!server) return undefined;
  const { provider: kind, models } = server;
  // llama.cpp answers with its one model, whatever the name.
  const anyWillDo = !endpoint.model || (kind === "llamacpp" && models.length === 1);
  const model = anyWillDo ? bestFirst(models)[0] : models.find(({ id }) => isNamed(id, endpoint.model));
  return model && { ...model, kind };
}

async function chooseFound(sources: Sources): Promise<ChosenModel | undefined> {
  const { flags, env } = sources;
  const [found] = await (await import("../llm/discovery")).discoverModels(env, flags.model);
  if (!found) return undefined;
  const { provider, id: model, base_url, callsTools } = found;
  const choice = { provider, model, base_url };
  const endpoint = resolveEndpoint(choice, env);
  const where = `${PRESETS[provider]?.label ?? "the server"} at ${new URL(endpoint.baseUrl).host}`;
  const caveat = callsTools === false ? " The server says that it cannot call tools, so it may not work." : "";
  const notice = `Using ${model} from ${where}, because no API key is set.${caveat}`;
  return { choice, endpoint, served: { ...found, kind: provider }, notice };
}

function unlessKeyless(resolve: () => Endpoint) {
  try {
    return resolve();
  } catch (error) {
    if (error instanceof MissingKey) return undefined;
    throw error;
  }
}

async function firstModelAt(endpoint: Endpoint) {
  const { listModels } = await import("../llm/models");
  const { isForChat } = await import("../llm/local-server");
  const models = await listModels(endpoint).catch((error) => {
    throw new UsageError(`No model was named with -m, and the server's list could not be read. ${messageOf(error)}`);
  });
  const first = models.find(({ id }) => isForChat(id));
  if (!first) throw new UsageError(`${endpoint.baseUrl} offers no chat model. Load one there, or name one with -m.`);
  return first.id;
}
