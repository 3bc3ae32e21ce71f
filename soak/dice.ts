/** Random choices that a seed repeats. */
export function newDice(seed: string) {
  let thrown = 0;
  const fraction = () => Bun.hash.xxHash32(`${seed}:${thrown++}`) / 2 ** 32;
  const below = (limit: number) => Math.floor(fraction() * limit);
  return { fraction, below, pick: <T>(items: readonly T[]) => items[below(items.length)] };
}

export type Dice = ReturnType<typeof newDice>;
