import * as z from "zod";
import type { DataFolder } from "./data-folder";
import { readJson, replaceFile } from "./files";
import { exclusively } from "./mutex";

const Keys = z.record(z.string(), z.string()).catch({});

/** API keys by provider. They are apart from `settings.json`, which people share. */
export const savedKeys = (data: DataFolder) => Keys.parse(readJson(data.path("keys.json")));

export function saveKey(data: DataFolder, provider: string, key: string) {
  exclusively(data, () => {
    replaceFile(data.path("keys.json"), `${JSON.stringify({ ...savedKeys(data), [provider]: key }, null, 2)}\n`);
  });
}
