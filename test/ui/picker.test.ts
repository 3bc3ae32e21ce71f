import { expect, onTestFinished, test } from "bun:test";
import { BUILT_IN } from "../../src/ui/commands/list";
import { text } from "../../src/ui/overlays/blocks";
import { openPicker } from "../../src/ui/overlays/picker";
import { openScreen } from "./screen";

test.each([
  [40, 10],
  [140, 30],
])("at %i×%i a picker previews the selection, and a key acts on it and reloads", async (width, height) => {
  let names = ["first", "second"];
  const drop = (name: string) => {
    names = names.filter((other) => other !== name);
  };
  BUILT_IN.push({
    name: "browse",
    description: "Browse",
    run: (app) =>
      openPicker(app, {
        title: "Names",
        items: () => names,
        row: (label) => ({ label }),
        preview: (name) => [text(`About ${name}`)],
        keys: { r: { label: "reject", run: drop } },
        empty: "All gone",
      }),
  });
  onTestFinished(() => void BUILT_IN.pop());
  const screen = await openScreen({}, { width, height });
  const after = async (input: () => unknown) => {
    await input();
    await Bun.sleep(0);
    return screen.text();
  };

  expect(await after(() => screen.submit("/browse"))).toMatch(/About first.*r reject/s);
  expect(await after(() => screen.keys.pressArrow("down"))).toContain("About second");
  expect(await after(() => screen.keys.pressKey("r"))).not.toContain("second");
  expect(await after(() => screen.keys.pressKey("r"))).toContain("All gone");
});
