import type { Env } from "../protocol/permission";
import { parseUrl, resolveEndpoint } from "./endpoint";
import { bestFirst, inspectServer, isNamed, PLAIN_SERVER, type ServedModel } from "./local-server";
import { PRESETS } from "./presets";

/** `base_url` is absent where the provider's name alone leads to the server. */
export type FoundModel = ServedModel & { provider: string; base_url?: string };

/** The base URLs at which local servers are looked for. */
export function placesToLook({ ZESDEX_DISCOVER }: Env): string[] {
  const usual = Object.values(PRESETS).flatMap(({ keyVariable, baseUrl }) => (keyVariable ? [] : baseUrl));
  const places = (ZESDEX_DISCOVER?.split(",") ?? usual).filter((place) => place.trim());
  const bases = places.map((place) => {
    const url = parseUrl(place.trim(), "An address in ZESDEX_DISCOVER");
    url.pathname = url.pathname.replace(/(\/v1)?\/*$/, "/v1");
    return url.href;
  });
  return [...new Set(bases)];
}

/** The chat models of the local servers, or those named `only`, best first. No key is sent. */
export async function discoverModels(env: Env, only?: string): Promise<FoundModel[]> {
  const lists = placesToLook(env).map(async (place) => {
    const server = await inspectServer(resolveEndpoint({ provider: PLAIN_SERVER, model: "", base_url: place }, env));
    if (!server) return [];
    const { provider, models } = server;
    const preset = PRESETS[provider];
    const base_url = preset?.baseUrl === place && !env[preset.baseUrlVariable] ? undefined : place;
    return models.map((model) => ({ ...model, provider, base_url }));
  });
  return bestFirst((await Promise.all(lists)).flat().filter(({ id }) => !only || isNamed(id, only)));
}
