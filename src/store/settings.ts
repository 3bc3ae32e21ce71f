import { messageOf, UsageError } from "../protocol/errors";
import { Settings } from "../protocol/settings";
import type { DataFolder } from "./data-folder";
import { readJsonc } from "./jsonc";

export const settingsPath = (data: DataFolder) => data.path("settings.json");

export async function loadSettings(data: DataFolder): Promise<Settings> {
  const path = settingsPath(data);
  try {
    return parseSettings(await readJsonc(path));
  } catch (error) {
    throw new UsageError(`Cannot use ${path}: ${messageOf(error)}. Correct the file or move it away; it is unchanged.`);
  }
}

function parseSettings(values: Record<string, unknown>): Settings {
  const given = Object.fromEntries(Object.entries(values).filter(([, value]) => value !== null && value !== ""));
  const { data, error } = Settings.safeParse(given);
  if (data) return data;
  const faults = error.issues.map(({ path, message }) => {
    const value = JSON.stringify(path.reduce((inner, key) => Reflect.get(Object(inner), key), given));
    return `"${path.join(".")}" is ${value ?? "missing"} (${message.replace(/^Invalid \w+: /, "")})`;
  });
  throw new Error(faults.join("; "));
}
