/** From start to the first request, with memories that are already indexed, against none. */
import * as fs from "node:fs";
import { join } from "node:path";
import { say, serveModel } from "../test/support/scripted-model";
import { environment, medians, printRatios, timeCommand } from "./measure";

const model = serveModel();
let arrived = 0;
model.answer("turn", () => {
  arrived = performance.now();
  return say("Done.");
});

const measurements = {};
for (const count of [0, 200, 2000]) {
  const env = environment(model);
  const folder = join(env.ZESDEX_HOME, "memories");
  fs.mkdirSync(folder, { recursive: true });
  for (let n = 0; n < count; n++) {
    const text = `---\nname: m${n}\ntype: project\ndescription: How module${n % 97} handles case${n}\n---\n\n${`Detail${n % 13} of it. `.repeat(30)}\n`;
    fs.writeFileSync(join(folder, `m${n}.md`), text);
  }
  const measure = async () => {
    const start = performance.now();
    await timeCommand(["run", "Fix the way that module42 reads its input"], { env });
    return arrived - start;
  };
  await measure();
  measurements[`${count} memories`] = measure;
}
printRatios(await medians(measurements, 21));
model.stop();
