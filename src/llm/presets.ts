import type { Api } from "../protocol/message";
import type { Option } from "./concessions";

/** How a provider departs from the plain form of its wire format. */
export type Quirks = {
  /** What it is known to refuse, so that no request is spent on finding out. */
  refuses?: Option[];
  /** It routes requests to its cache by `prompt_cache_key`. */
  cacheKey?: true;
  /** The models that cache only where a chat message carries `cache_control`. */
  cacheMarkers?: RegExp;
  /** It takes the effort as `reasoning: {effort}`, not as `reasoning_effort`. */
  nestedEffort?: true;
  /** Fields that it demands of an assistant message whose own reasoning is not at hand. */
  blankReasoning?: Record<string, string>;
  /** The `extra_content` that it accepts on a call which it did not sign. */
  unsignedCall?: Record<string, unknown>;
  /** Headers for the vendor's own address, each with the variable that holds its value. */
  headerVariables?: Record<string, string>;
  /** What to ask for to try a key, where the list of models is public. */
  keyCheckPath?: string;
  /** It reports how much of the prompt it has read, when asked with `return_progress`. */
  promptProgress?: true;
  /** It closes a connection after a stream without saying so, which would fail the next request. */
  dropsConnections?: true;
  /** How to give a local server a larger context window. */
  windowSetting?: string;
};

export type Preset = {
  label: string;
  baseUrl: string;
  baseUrlVariable: string;
  /** Absent for a local server. */
  keyVariable?: string;
  /** Absent for a local server, which has whatever its owner loaded. */
  defaultModel?: string;
  api: Api;
  /** What it speaks at any address but the vendor's own, where that is not `api`. */
  apiElsewhere?: Api;
  quirks?: Quirks;
};

export const PRESETS: Record<string, Preset> = {
  openai: {
    label: "OpenAI",
    baseUrl: "https://api.openai.com/v1",
    baseUrlVariable: "OPENAI_BASE_URL",
    keyVariable: "OPENAI_API_KEY",
    defaultModel: "gpt-4o",
    api: "responses",
    apiElsewhere: "chat",
    quirks: {
      cacheKey: true,
      headerVariables: { "openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID" },
    },
  },
  anthropic: {
    label: "Anthropic",
    baseUrl: "https://api.anthropic.com",
    baseUrlVariable: "ANTHROPIC_BASE_URL",
    keyVariable: "ANTHROPIC_API_KEY",
    defaultModel: "claude-sonnet-5-6",
    api: "messages",
  },
  openrouter: {
    label: "OpenRouter",
    baseUrl: "https://openrouter.ai/api/v1",
    baseUrlVariable: "OPENROUTER_BASE_URL",
    keyVariable: "OPENROUTER_API_KEY",
    defaultModel: "anthropic/claude-sonnet-4.6",
    api: "chat",
    quirks: { cacheMarkers: /^~?anthropic\//, nestedEffort: true, keyCheckPath: "/key" },
  },
  gemini: {
    label: "Gemini",
    baseUrl: "https://generativelanguage.googleapis.com/v1beta/openai",
    baseUrlVariable: "GEMINI_BASE_URL",
    keyVariable: "GEMINI_API_KEY",
    defaultModel: "gemini-flash-latest",
    api: "chat",
    quirks: { unsignedCall: { google: { thought_signature: "skip_thought_signature_validator" } } },
  },
  deepseek: {
    label: "DeepSeek",
    baseUrl: "https://api.deepseek.com/v1",
    baseUrlVariable: "DEEPSEEK_BASE_URL",
    keyVariable: "DEEPSEEK_API_KEY",
    defaultModel: "deepseek-chat",
    api: "chat",
    quirks: { blankReasoning: { reasoning_content: "" } },
  },
  groq: {
    label: "Groq",
    baseUrl: "https://api.groq.com/openai/v1",
    baseUrlVariable: "GROQ_BASE_URL",
    keyVariable: "GROQ_API_KEY",
    defaultModel: "openai/gpt-oss-120b",
    api: "chat",
  },
  mistral: {
    label: "Mistral",
    baseUrl: "https://api.mistral.ai/v1",
    baseUrlVariable: "MISTRAL_BASE_URL",
    keyVariable: "MISTRAL_API_KEY",
    defaultModel: "mistral-large-latest",
    api: "chat",
    quirks: { refuses: ["stream_options", "free_call_ids", "free_role_order"] },
  },
  xai: {
    label: "xAI",
    baseUrl: "https://api.x.ai/v1",
    baseUrlVariable: "XAI_BASE_URL",
    keyVariable: "XAI_API_KEY",
    defaultModel: "grok-4",
    api: "chat",
  },
  ollama: {
    label: "Ollama",
    baseUrl: "http://127.0.0.1:11434/v1",
    baseUrlVariable: "OLLAMA_BASE_URL",
    api: "chat",
    quirks: { windowSetting: "OLLAMA_CONTEXT_LENGTH" },
  },
  lmstudio: {
    label: "LM Studio",
    baseUrl: "http://127.0.0.1:1234/v1",
    baseUrlVariable: "LMSTUDIO_BASE_URL",
    api: "chat",
    quirks: { windowSetting: "the model's Context Length" },
  },
  llamacpp: {
    label: "llama.cpp",
    baseUrl: "http://127.0.0.1:8080/v1",
    baseUrlVariable: "LLAMACPP_BASE_URL",
    api: "chat",
    quirks: { windowSetting: "--ctx-size", promptProgress: true, dropsConnections: true },
  },
};
