/**
 * `bun scripts/screenshot.ts` writes the README's picture.
 * `bun scripts/screenshot.ts FOLDER [SCENE…]` writes every scene, or those named, in both themes.
 */
import { join } from "node:path";
import { Resvg } from "@resvg/resvg-js";
import { README_SCENE, SCENES, type Scene, SET } from "./scenes";
import { openStage } from "./stage";
import { terminalSvg } from "./terminal-svg";

/** Highlighting arrives from a worker, after the text. */
const SETTLE_MS = 1000;

async function photograph({ play, ...options }: Scene, kind: "dark" | "light", path: string, zoom = 1) {
  await using stage = openStage({ ...SET, kind, ...options });
  await stage.terminal.sees(/\w/);
  await play(stage);
  await Bun.sleep(SETTLE_MS);
  const picture = new Resvg(terminalSvg(stage.terminal), { fitTo: { mode: "zoom", value: zoom } });
  await Bun.write(path, picture.render().asPng());
  console.log(path);
}

const [folder, ...names] = process.argv.slice(2);
if (!folder) await photograph(README_SCENE, "dark", join(import.meta.dir, "../docs/screenshot.png"), 2);
else {
  for (const scene of SCENES.filter(({ name }) => names.length === 0 || names.includes(name))) {
    const kinds = ["dark", "light"] as const;
    await Promise.all(kinds.map((kind) => photograph(scene, kind, join(folder, `${scene.name}-${kind}.png`))));
  }
}
