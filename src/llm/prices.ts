/** US dollars for a million tokens. Where a cache price is absent, the input price applies. */
export type Price = { input: number; output: number; cacheRead?: number; cacheWrite?: number };

/** `input` includes the tokens read from the cache and written to it. */
export type BilledTokens = { input: number; output: number; cacheRead?: number; cacheWrite?: number };

const claude = (input: number, output: number): Price => ({
  input,
  output,
  cacheRead: input / 10,
  cacheWrite: input * 1.25,
});

const PRICES = new Map<string, Price>([
  ["gpt-4o", { input: 2.5, output: 10, cacheRead: 1.25 }],
  ["gpt-4o-2024-05-13", { input: 5, output: 15 }],
  ["gpt-4o-mini", { input: 0.15, output: 0.6, cacheRead: 0.075 }],
  ["gpt-4.1", { input: 2, output: 8, cacheRead: 0.5 }],
  ["gpt-4.1-mini", { input: 0.4, output: 1.6, cacheRead: 0.1 }],
  ["gpt-4.1-nano", { input: 0.1, output: 0.4, cacheRead: 0.025 }],
  ["gpt-5", { input: 1.25, output: 10, cacheRead: 0.125 }],
  ["gpt-5-mini", { input: 0.25, output: 2, cacheRead: 0.025 }],
  ["gpt-5-nano", { input: 0.05, output: 0.4, cacheRead: 0.005 }],
  ["o3", { input: 2, output: 8, cacheRead: 0.5 }],
  ["o4-mini", { input: 1.1, output: 4.4, cacheRead: 0.275 }],
  ["claude-haiku-4-5", claude(1, 5)],
  ["claude-sonnet-4", claude(3, 15)],
  ["claude-sonnet-4-5", claude(3, 15)],
  ["claude-sonnet-4-6", claude(3, 15)],
  ["claude-opus-4-1", claude(15, 75)],
  ["claude-opus-4-5", claude(5, 25)],
  ["claude-opus-4-6", claude(5, 25)],
]);

const DATE_SUFFIX = /-\d{4}-?\d{2}-?\d{2}$/;

/** The list price of a well-known model, by its exact id with or without a date. */
export const priceOf = (model: string) => PRICES.get(model) ?? PRICES.get(model.replace(DATE_SUFFIX, ""));

export function costOf({ input, output, cacheRead = 0, cacheWrite = 0 }: BilledTokens, price: Price) {
  const fresh = (input - cacheRead - cacheWrite) * price.input;
  const cached = cacheRead * (price.cacheRead ?? price.input) + cacheWrite * (price.cacheWrite ?? price.input);
  return (fresh + cached + output * price.output) / 1e6;
}
