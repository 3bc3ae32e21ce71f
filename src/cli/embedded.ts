import { basename } from "node:path";

/** The file that the build put into the binary under a name that starts with `prefix`. From source there is none. */
export function embeddedFile(prefix: string) {
  for (const blob of Bun.embeddedFiles) {
    const name = "name" in blob ? basename(String(blob.name)) : "";
    if (name.startsWith(prefix)) return { name, blob };
  }
}
