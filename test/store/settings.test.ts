import { expect, test } from "bun:test";
import { windowOf } from "../../src/protocol/settings";
import { DataFolder } from "../../src/store/data-folder";
import { loadSettings } from "../../src/store/settings";
import { tempFolder } from "../support/temp";

const load = (content) => loadSettings(new DataFolder(tempFolder({ "settings.json": content })));

test.each([
  ["a BOM and CRLF", '\uFEFF{\r\n"model": "m"\r\n}\r\n'],
  ["comments and a trailing comma", '// mine\n{ "model": "m", /* why */ }'],
  ["UTF-16", Buffer.from('\uFEFF{"model": "m"}', "utf16le")],
  ["unknown keys and nulls", '{"model": "m", "mine": 1, "temperature": null}'],
])("settings with %s are read", async (_, content) => {
  expect(await load(content)).toMatchObject({ model: "m", temperature: 0.7, concise_output: false });
});

test.each([
  ["", 256_000],
  ['{"max_tokens": 0}', 256_000],
  ['{"max_tokens": -5}', 256_000],
  ['{"max_tokens": 8000}', 8000],
])("the window of %p is %d", async (content, window) => {
  expect(windowOf(await load(content))).toBe(window);
});

test.each([
  ['{\n"model": "m"\n"mode": "ask"}', /settings\.json: line 3: comma expected/],
  ["{“model”: “m”}", /line 1.*straight double quotes/],
  ["[]", /one object/],
  ['{"temperature": "warm"}', /"temperature" is "warm" \(expected number/],
  ['{"mode": "yolo"}', /"mode" is "yolo".*"plan"/],
])("%p is refused with its fault", async (content, fault) => {
  await expect(load(content)).rejects.toThrow(fault);
});
