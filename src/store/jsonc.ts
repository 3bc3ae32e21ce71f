import type { ParseError } from "jsonc-parser";
import { decodeText } from "../protocol/text";
import { readIfPresent } from "./files";

/**
 * Reads a JSON object as people type it, with comments and trailing commas. A missing or empty file is `{}`.
 * The error for a broken one names the line.
 */
export async function readJsonc(path: string): Promise<Record<string, unknown>> {
  const bytes = readIfPresent(path);
  const value = bytes ? await parse(decodeText(bytes)) : undefined;
  if (value === undefined) return {};
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    throw new Error("line 1: it must hold one object, in { }");
  }
  return { ...value };
}

async function parse(text: string): Promise<unknown> {
  try {
    return JSON.parse(text);
  } catch {
    const jsonc = await import("jsonc-parser");
    const errors: ParseError[] = [];
    const value = jsonc.parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    const [first] = errors;
    if (!first) return value;
    const line = text.slice(0, first.offset).split("\n").length;
    const fault = jsonc
      .printParseErrorCode(first.error)
      .replace(/\B[A-Z]/g, " $&")
      .toLowerCase();
    const hint = /['‘’“”]/.test(text[first.offset] ?? "") ? ' (JSON takes only straight double quotes, ")' : "";
    throw new Error(`line ${line}: ${fault}${hint}`);
  }
}
