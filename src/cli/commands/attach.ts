import { UsageError } from "../../protocol/errors";
import type { Invocation } from "../commands";
import { dataFolder, sessionOptions } from "../environment";
import { awaitHandOver, daemonPort } from "../front-port";
import { showScreen } from "../screen";

export default function attach({ flags, words }: Invocation) {
  const [id = flags.resume, ...extra] = words;
  if (extra.length > 0) throw new UsageError("`zesdex attach` takes one session's id, and no prompt.");
  const data = dataFolder();
  const options = { ...sessionOptions(flags), session_id: id, continue: "if-any" as const };
  return showScreen({
    async open() {
      await awaitHandOver(data, options);
      return daemonPort(data, options);
    },
  });
}
