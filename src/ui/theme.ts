import { RGBA, type ThemeMode } from "@opentui/core";
import type { Env } from "../protocol/permission";

/** Colours by what they mean. There is none for the background, which stays the terminal's own. */
export type Theme = Record<
  | "text"
  | "muted"
  | "rule"
  | "accent"
  | "success"
  | "warning"
  | "error"
  | "addedBackground"
  | "removedBackground"
  | "keyword"
  | "string"
  | "literal"
  | "callable",
  RGBA
>;

const hex = RGBA.fromHex;

// Text takes the terminal's own colour, so it can be read even where the background was guessed wrong.
export const DARK: Theme = {
  text: RGBA.defaultForeground("#d8dbe2"),
  muted: hex("#868c99"),
  rule: hex("#444a55"),
  accent: hex("#7fb4ca"),
  success: hex("#8fbf87"),
  warning: hex("#ddb572"),
  error: hex("#e58585"),
  addedBackground: hex("#1c3324"),
  removedBackground: hex("#3d2226"),
  keyword: hex("#b79fdb"),
  string: hex("#a3c293"),
  literal: hex("#dda884"),
  callable: hex("#8fb3e6"),
};

export const LIGHT: Theme = {
  text: RGBA.defaultForeground("#24282f"),
  muted: hex("#687080"),
  rule: hex("#c5cad3"),
  accent: hex("#1d6a8a"),
  success: hex("#2c7a3b"),
  warning: hex("#946200"),
  error: hex("#bb3238"),
  addedBackground: hex("#dff3e2"),
  removedBackground: hex("#fbe3e3"),
  keyword: hex("#7444b4"),
  string: hex("#38702a"),
  literal: hex("#a8501a"),
  callable: hex("#255cb0"),
};

/** `reported` is the terminal's answer about its background. Without one, `COLORFGBG` ends in 7 or 15 on white. */
export function themeFor(env: Env, reported: ThemeMode | null): Theme {
  const light = reported ? reported === "light" : /;(7|15)$/.test(env.COLORFGBG ?? "");
  return light ? LIGHT : DARK;
}
