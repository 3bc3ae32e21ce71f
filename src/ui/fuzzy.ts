import fuzzysort from "fuzzysort";

/** Up to `limit` of the items that match `query`, best first. A blank query keeps their order. */
export function fuzzyFilter<T>(items: readonly T[], query: string, textOf: (item: T) => string, limit: number): T[] {
  if (query.trim() === "") return items.slice(0, limit);
  return fuzzysort.go(query, items, { key: textOf, limit, threshold: 0 }).map(({ obj }) => obj);
}
