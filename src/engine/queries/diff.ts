import { isMessage } from "../../protocol/log";
import type { Answer } from "../../protocol/queries";
import type { Surroundings } from "../surroundings";

/** An edit record follows the result of the call that made it, which has the diff. */
export function sessionDiff({ store }: Surroundings): Answer<"diff"> {
  const answer: Answer<"diff"> = { edits: [], files: [] };
  let diff: string | undefined;
  for (const entry of store.entries()) {
    if (isMessage(entry)) diff = entry.role === "tool" ? entry.details?.diff : undefined;
    else if (entry.type === "edit") {
      answer.edits.push(entry.edit);
      answer.files.push({ path: entry.edit.path, diff });
    }
  }
  return answer;
}
