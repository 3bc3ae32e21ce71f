import { PRESETS } from "../llm/presets";
import type { Prefix } from "../protocol/message";
import { areShort, shortSpecs } from "../tools/short-specs";
import { specOf } from "../tools/spec";
import { LONGEST_RESULT, type Tool } from "../tools/tool";
import type { ModelLink } from "./model-link";

const LARGEST_SMALL_WINDOW = 16_383;
/** A local server is also slow to read, and its model is easily distracted. */
const LARGEST_SMALL_LOCAL_WINDOW = 32_768;
/** In characters for each token of the window: about a fifth of it. */
const RESULT_SHARE = 0.75;

/** Whether `model` gets the short system prompt and the short list of tools. */
export function isSmall({ window, chosen: { choice } }: ModelLink) {
  const preset = PRESETS[choice.provider];
  const isLocal = choice.provider === "local" || (preset && !preset.keyVariable);
  return window <= (isLocal ? LARGEST_SMALL_LOCAL_WINDOW : LARGEST_SMALL_WINDOW);
}

export const specsFor = (model: ModelLink, tools: Tool[]) => (isSmall(model) ? shortSpecs(tools) : tools.map(specOf));

/** False once the window turns out to be of another size than `prefix` was made for. */
export const suits = (model: ModelLink, prefix: Prefix) => areShort(prefix.tools) === isSmall(model);

export const longestResultFor = ({ window }: ModelLink) => Math.min(LONGEST_RESULT, Math.floor(window * RESULT_SHARE));
