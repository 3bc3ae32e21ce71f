import { existsSync } from "node:fs";
import { messageOf } from "../protocol/errors";
import { judge, type Policy } from "../tools/permission";
import { readTool } from "../tools/read";
import { resolvePath } from "../workspace/paths";
import type { Workspace } from "../workspace/workspace";

const MOST_MENTIONS = 10;
const MENTION = /(?:^|[\s(])@(?:"([^"\n]+)"|([^\s"]*[^\s".,;:!?)]))/g;

/** The files that `text` names with `@`, as `read` shows them. One that would need asking is left to the model. */
export async function mentionedFiles(text: string, workspace: Workspace, policy: Policy): Promise<string[]> {
  const names = new Set([...text.matchAll(MENTION)].flatMap(([, quoted, bare]) => quoted ?? bare ?? []));
  const context = {
    workspace,
    policy,
    spillPath: "",
    log: () => [],
    signal: new AbortController().signal,
    onOutput() {},
  };
  const blocks: string[] = [];
  for (const path of names) {
    if (blocks.length === MOST_MENTIONS) break;
    if (!isThere(workspace, path)) continue;
    const verdict = await judge({ tool: readTool.name, access: readTool.access({ path }, workspace) }, policy);
    if (verdict.kind !== "allow") continue;
    const { content } = await readTool.run({ path }, context).catch((error) => ({ content: messageOf(error) }));
    blocks.push(`<file path="${path}">\n${content}\n</file>`);
  }
  return blocks;
}

function isThere(workspace: Workspace, path: string) {
  try {
    return existsSync(resolvePath(workspace, path));
  } catch {
    return false;
  }
}
