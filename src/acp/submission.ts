import { fileURLToPath } from "node:url";
import { type ContentBlock, RequestError } from "@agentclientprotocol/sdk";
import type { Action } from "../protocol/actions";

type Submit = Extract<Action, { type: "Submit" }>;

/** A file becomes a mention, which the session reads under its usual permissions. */
function referenceTo(uri: string) {
  try {
    return ` @"${fileURLToPath(uri)}"${new URL(uri).hash} `;
  } catch {
    return ` ${uri} `;
  }
}

/** What an editor's prompt asks for. Embedded text goes last, so that a `/command` still comes first. */
export function submissionOf(blocks: ContentBlock[]): Submit {
  let words = "";
  const embedded: string[] = [];
  const images: NonNullable<Submit["images"]> = [];
  for (const block of blocks) {
    if (block.type === "text") words += (/\S$/.test(words) && /^\S/.test(block.text) ? "\n" : "") + block.text;
    else if (block.type === "image") images.push({ media_type: block.mimeType, data: block.data });
    else if (block.type === "resource_link") words += referenceTo(block.uri);
    else if (block.type === "resource") {
      const { resource } = block;
      if ("text" in resource) {
        words += ` ${resource.uri} `;
        embedded.push(`<context uri=${JSON.stringify(resource.uri)}>\n${resource.text}\n</context>`);
      } else if (resource.mimeType?.startsWith("image/"))
        images.push({ media_type: resource.mimeType, data: resource.blob });
      else words += referenceTo(resource.uri);
    } else
      throw RequestError.invalidParams(undefined, `a prompt cannot hold ${block.type}. Send text, files or images.`);
  }
  const text = [words.trim(), ...embedded].join("\n\n");
  if (images.length > 0) return { type: "Submit", text: text || "See the image.", images };
  if (!text) throw RequestError.invalidParams(undefined, "the prompt is empty. Type something to send.");
  return { type: "Submit", text };
}
