import { listModels } from "../../llm/models";
import { PRESETS } from "../../llm/presets";
import { messageOf } from "../../protocol/errors";
import type { Env } from "../../protocol/permission";
import type { Answer } from "../../protocol/queries";
import type { DataFolder } from "../../store/data-folder";
import { savedKeys } from "../../store/keys";
import type { Session } from "../session";

export function providerOffers(data: DataFolder, env: Env): Answer<"providers"> {
  const keys = savedKeys(data);
  return Object.entries(PRESETS).map(([id, { label, keyVariable }]) => ({
    id,
    label,
    key_variable: keyVariable,
    has_key: Boolean(keyVariable && (env[keyVariable] || keys[id])),
  }));
}

export async function modelOffers({ around, preferences }: Session): Promise<Answer<"models">> {
  const withKey = providerOffers(around.data, around.workspace.env).filter((offer) => offer.has_key);
  const providers = new Set([around.model.chosen.choice.provider, ...withKey.map(({ id }) => id)]);
  const problems: string[] = [];
  const lists = [...providers].map(async (provider) => {
    try {
      const { endpoint } = await preferences.choose({ provider });
      return (endpoint ? await listModels(endpoint) : []).map((model) => ({ provider, ...model }));
    } catch (error) {
      problems.push(`${provider}: ${messageOf(error)}`);
      return [];
    }
  });
  return { models: (await Promise.all(lists)).flat(), problems };
}
