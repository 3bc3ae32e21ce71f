import { PRESETS } from "../../llm/presets";
import { LOCAL } from "../../protocol/model";
import type { Env } from "../../protocol/permission";
import type { Answer } from "../../protocol/queries";
import type { DataFolder } from "../../store/data-folder";
import { savedKeys } from "../../store/keys";
import { isUndecided } from "../model-choice";
import { allOffers } from "../model-offers";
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

export const modelOffers = ({ preferences }: Session) => allOffers(preferences.sources());

export async function foundOffers({ preferences, around }: Session): Promise<Answer<"found">> {
  const sources = preferences.sources();
  const undecided = isUndecided({ ...sources, flags: around.options });
  return undecided ? (await import("../../llm/discovery")).discoverModels(sources.env) : [];
}

export async function downloadOffer({ preferences }: Session): Promise<Answer<"download">> {
  const { choice, local } = await preferences.choose({ provider: LOCAL });
  return { model: choice.model, question: local?.question };
}
