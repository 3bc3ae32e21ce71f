import { Failure } from "../../protocol/errors";
import { isMessage } from "../../protocol/log";
import type { Answer, FileDiff } from "../../protocol/queries";
import { decodeText } from "../../protocol/text";
import { reversal } from "../../workspace/checkpoints/restore";
import { type Entry, isSame } from "../../workspace/checkpoints/tree";
import { unifiedDiff } from "../../workspace/unified-diff";
import type { MainAgent } from "../main-agent";

const MOST_DIFFS = 200;
const LARGEST_BYTES = 1 << 20;

/** The edit trail, and each changed file from before the session first changed it to how the session left it. */
export async function sessionDiff(agent: MainAgent): Promise<Answer<"diff">> {
  const edits = [...agent.log()].flatMap((entry) => (!isMessage(entry) && entry.type === "edit" ? [entry.edit] : []));
  try {
    return { edits, files: await fileDiffs(agent) };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    // The trail is in the log, so it outlives the checkpoints.
    return { edits, files: [...new Set(edits.map(({ path }) => path))].map((path) => ({ path })) };
  }
}

async function fileDiffs(agent: MainAgent): Promise<FileDiff[]> {
  const turns = agent.timeline.turns.filter(({ before }) => before);
  if (turns.length === 0) return [];

  const checkpoints = await agent.net.checkpoints();
  const now = turns.every(({ after }) => after) ? undefined : await checkpoints.take();
  const textOf = (entry?: Entry) => {
    if (!entry || entry.kind === "folder") return "";
    const bytes = entry.kind === "skipped" ? undefined : checkpoints.objects.read(entry.hash);
    return bytes && bytes.length <= LARGEST_BYTES && !bytes.includes(0) ? decodeText(bytes) : undefined;
  };

  const files: FileDiff[] = [];
  for (const { path, wanted, expected } of reversal(
    await Promise.all(turns.map((turn) => agent.net.changesOf(turn, now))),
  )) {
    if (isSame(wanted, expected) || [wanted, expected].every((entry) => !entry || entry.kind === "folder")) continue;
    const [before, after] = files.length < MOST_DIFFS ? [textOf(wanted), textOf(expected)] : [];
    files.push({
      path,
      diff: before === undefined || after === undefined ? undefined : await unifiedDiff(path, before, after),
    });
  }
  return files;
}
