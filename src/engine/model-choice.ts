import { type Endpoint, MissingKey, providerWithKey, resolveEndpoint } from "../llm/endpoint";
import { PRESETS } from "../llm/presets";
import { messageOf, UsageError } from "../protocol/errors";
import type { ModelChoice } from "../protocol/model";
import type { Env } from "../protocol/permission";
import type { Settings } from "../protocol/settings";

const DEFAULT_PROVIDER = "openai";

export type Sources = {
  flags: Partial<ModelChoice>;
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
  /** Absent while the provider has no key. */
  endpoint?: Endpoint;
  /** What was decided for the user, who should be told. */
  notice?: string;
};

/** The provider that the settings speak of: the one that they name, else the first that has a key. */
export function configuredProvider({ flags, env, settings, keys }: Sources) {
  const addressed = flags.base_url || settings.base_url || env.OPENAI_BASE_URL;
  return settings.provider ?? ((!addressed && (providerWithKey(env) ?? Object.keys(keys)[0])) || DEFAULT_PROVIDER);
}

export const noKeyMessage = (provider: string) =>
  `There is no API key for ${provider}. Set ${PRESETS[provider]?.keyVariable}, use /login in zesdex, or choose another --provider.`;

/** Flags beat the session's own record, which beats the environment, which beats settings. */
export async function chooseModel(sources: Sources): Promise<ChosenModel> {
  const { flags, logged, env, settings, keys } = sources;
  const configured = configuredProvider(sources);
  const provider = flags.provider?.toLowerCase() ?? logged?.provider ?? configured;
  const preset = PRESETS[provider];

  // A model name or an address means nothing to another provider.
  const earlier = logged?.provider === provider ? logged : undefined;
  const saved = configured === provider ? settings : undefined;
  const base_url = flags.base_url ?? earlier?.base_url;
  const fromEnv = preset?.baseUrlVariable && env[preset.baseUrlVariable];
  const place = { provider, base_url: base_url ?? (fromEnv ? undefined : saved?.base_url), api: saved?.api };

  const named = flags.model ?? earlier?.model ?? saved?.model ?? preset?.defaultModel;
  const model = named ?? (await firstModelAt(resolveEndpoint({ ...place, model: "" }, env, keys[provider])));
  const guessed = !flags.provider && !logged && !settings.provider && provider !== DEFAULT_PROVIDER;
  return {
    choice: { provider, model, base_url },
    endpoint: unlessKeyless(() => resolveEndpoint({ ...place, model }, env, keys[provider])),
    notice: guessed
      ? `Using ${provider} (${model}), because ${keys[provider] ? "its key is saved" : `${preset?.keyVariable} is set`}.`
      : undefined,
  };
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
  const [first] = await listModels(endpoint).catch((error) => {
    throw new UsageError(`No model was named with -m, and the server's list could not be read. ${messageOf(error)}`);
  });
  if (!first) throw new UsageError(`${endpoint.baseUrl} offers no model. Load one there, or name one with -m.`);
  return first.id;
}
