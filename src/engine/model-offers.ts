import { discoverModels } from "../llm/discovery";
import { installedLocalModels } from "../llm/local/local-model";
import { listModels } from "../llm/models";
import { PRESETS } from "../llm/presets";
import { messageOf } from "../protocol/errors";
import { LOCAL } from "../protocol/model";
import type { Answer, ModelOffer } from "../protocol/queries";
import { localPlace } from "./local-engine";
import { configuredProvider, isLocalServer, isUndecided, noKeyMessage, placeOf, type Sources } from "./model-choice";

/** What the provider in the flags offers; with none there, what each configured one does, or else each that is found. */
export async function allOffers(sources: Sources): Promise<Answer<"models">> {
  const { flags, logged, env, keys } = sources;
  const present = flags.provider?.toLowerCase() ?? logged?.provider ?? configuredProvider(sources);
  const others = Object.entries(PRESETS).flatMap(([id, { keyVariable, baseUrlVariable }]) =>
    keys[id] || env[keyVariable ?? baseUrlVariable] ? id : [],
  );
  const named = Boolean(flags.provider || flags.base_url);
  const problems: string[] = [];
  const lists = [...new Set(named ? [present] : [present, ...others, LOCAL])].map((provider) =>
    offersOf(provider, sources, named).catch((error) => {
      problems.push(`${provider}: ${messageOf(error)}`);
      return [];
    }),
  );
  const [found, ...listed] = await Promise.all([isUndecided(sources) ? discoverModels(env) : [], ...lists]);
  const identity = ({ provider, id, base_url }: ModelOffer) => `${provider} ${id} ${base_url}`;
  const unique = new Map([...listed.flat(), ...found].map((offer) => [identity(offer), offer]));
  return { models: [...unique.values()], problems };
}

async function offersOf(provider: string, sources: Sources, named: boolean): Promise<ModelOffer[]> {
  if (provider === LOCAL)
    return (await installedLocalModels(localPlace(sources))).map(({ model }) => ({ provider, id: model }));
  const { base_url, endpointFor } = placeOf(provider, sources);
  const endpoint = endpointFor("");
  if (!endpoint && named) throw new Error(noKeyMessage(provider));
  if (!endpoint) return [];
  const server = isLocalServer(endpoint) && (await (await import("../llm/local-server")).inspectServer(endpoint));
  return (server ? server.models : await listModels(endpoint)).map((model) => ({ ...model, provider, base_url }));
}
