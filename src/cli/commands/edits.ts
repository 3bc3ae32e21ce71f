import { standingEntries } from "../../context/timeline";
import { isMessage } from "../../protocol/log";
import { LogReader } from "../../store/log-reader";
import { logPath, refuseIfNewer } from "../../store/session-info";
import type { Invocation } from "../commands";
import { dataFolder, namedSession } from "../environment";
import { print, printJson, warn } from "../output";
import { columns } from "../table";

/** It only reads the log, so it works on a session that is in use. */
export default async function edits({ flags }: Invocation) {
  const data = dataFolder();
  const info = namedSession(flags);
  refuseIfNewer(data, info);
  const entries = standingEntries(() => new LogReader(logPath(data, info.id)).entries());
  const records = [...entries.flatMap((entry) => (!isMessage(entry) && entry.type === "edit" ? [entry.edit] : []))];
  const rows = records.map(({ timestamp, tool, bytes_delta, path }) => [
    new Date(timestamp).toLocaleString("sv"),
    tool,
    `${bytes_delta.toLocaleString("en", { signDisplay: "exceptZero" })} B`,
    path,
  ]);
  if (flags.json) printJson(records);
  else if (rows.length > 0) print(columns(rows));
  else warn("This session has changed nothing.");
  return 0;
}
