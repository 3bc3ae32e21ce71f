import { version } from "../../package.json";
import { Failure, UsageError } from "../protocol/errors";
import { parseCommandLine } from "./arguments";
import { drain, print, warn } from "./output";

/** Runs one command line, and returns its exit status. */
export async function main(argv: string[]): Promise<number> {
  try {
    const { command, flags, words } = parseCommandLine(argv);
    if (flags.version) print(`zesdex ${version}`);
    else if (flags.help) print((await import("./help")).helpFor(command));
    else return await (await command.load()).default({ flags, words });
    return 0;
  } catch (error) {
    if (error instanceof Failure) warn(`zesdex: ${error.message}`);
    else warn(`zesdex hit a bug; your sessions are saved.\n${error instanceof Error ? error.stack : error}`);
    return error instanceof UsageError ? 2 : 1;
  } finally {
    await drain();
  }
}
