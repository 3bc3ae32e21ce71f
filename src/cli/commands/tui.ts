import { isatty } from "node:tty";
import { Session } from "../../engine/session";
import { planSession } from "../../engine/session-plan";
import { UsageError } from "../../protocol/errors";
import type { Invocation } from "../commands";
import { dataFolder, sessionOptions } from "../environment";
import { print } from "../output";
import { endRequested, statusFor } from "../signals";

export default async function tui({ flags, words }: Invocation) {
  const options = sessionOptions(flags);
  if (!isatty(0) || !isatty(1)) {
    throw new UsageError('The interface needs a terminal. From a script or a pipe, use `zesdex run "PROMPT"`.');
  }
  const session = await Session.open(await planSession(dataFolder(), options, process.env));
  const quit = endRequested();
  try {
    const { runTui } = await import("../../ui/tui");
    await runTui({ port: session, env: process.env, initialPrompt: words.join(" ").trim() || undefined, quit });
    return quit.aborted ? statusFor(quit.reason) : 0;
  } finally {
    await session.close();
    if (session.isSaved) print(`Resume this session with: zesdex -r ${session.id.slice(0, 8)}`);
  }
}
