import { isatty } from "node:tty";
import { ownSessions } from "../../engine/own-sessions";
import { SessionPort } from "../../engine/session-port";
import { messageOf, UsageError } from "../../protocol/errors";
import type { Invocation } from "../commands";
import { dataFolder, sessionOptions } from "../environment";
import { print, warn } from "../output";
import { endRequested, statusFor } from "../signals";

export default async function tui({ flags, words }: Invocation) {
  const options = sessionOptions(flags);
  if (!isatty(0) || !isatty(1)) {
    throw new UsageError('The interface needs a terminal. From a script or a pipe, use `zesdex run "PROMPT"`.');
  }
  const data = dataFolder();
  const port = await SessionPort.open(ownSessions(data, process.env), options);
  const quit = endRequested();
  try {
    const { runTui } = await import("../../ui/tui");
    const initialPrompt = words.join(" ").trim() || undefined;
    await runTui({ port, env: process.env, folder: data.path("interface"), initialPrompt, quit });
    return quit.aborted ? statusFor(quit.reason) : 0;
  } finally {
    await port.close().catch((error) => warn(`zesdex: ${messageOf(error)}`));
    if (port.session.isSaved) print(`Resume this session with: zesdex -r ${port.session.id.slice(0, 8)}`);
  }
}
