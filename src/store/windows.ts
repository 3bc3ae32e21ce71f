import * as z from "zod";
import type { DataFolder } from "./data-folder";
import { readJson, replaceFile } from "./files";
import { exclusively } from "./mutex";

const Windows = z.record(z.string(), z.number().positive()).catch({});

/** The context windows that servers have stated, by address and model. */
export const statedWindows = (data: DataFolder) => Windows.parse(readJson(data.path("windows.json")));

export function saveStatedWindow(data: DataFolder, key: string, window: number) {
  exclusively(data, () => {
    const windows = { ...statedWindows(data), [key]: window };
    replaceFile(data.path("windows.json"), `${JSON.stringify(windows, null, 2)}\n`, { derived: true });
  });
}
