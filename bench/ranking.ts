/**
 * Scores the hive's ranking on a file of attempts: one task on each line, as
 * `{attempts: [{patch, wrote: [test index], passes: "0110…", correct}]}`. A hive is N consecutive attempts, and has only
 * the tests that those wrote. Ties are averaged.
 */
import { bestOf } from "../src/context/ranking";

const [file] = process.argv.slice(2);
if (!file) throw new Error("Usage: bun bench/ranking.ts FILE");
const tasks = (await Bun.file(file).text())
  .split("\n")
  .filter((line) => line.trim())
  .map((line) => JSON.parse(line));

for (const size of [5, 10, 40]) {
  const solved = [];
  for (const { attempts } of tasks) {
    for (let first = 0; first + size <= attempts.length; first += size) {
      const hive = attempts.slice(first, first + size);
      const tests = hive.flatMap(({ wrote }) => wrote);
      const best = bestOf(
        hive.map(({ patch, passes }) => ({ patch, passes: tests.map((test) => passes[test] === "1") })),
      );
      solved.push(best.filter((index) => hive[index].correct).length / best.length);
    }
  }
  if (solved.length > 0)
    console.log(`N=${size} ${((100 * solved.reduce((a, b) => a + b)) / solved.length).toFixed(1)}`);
}
