import type { Env } from "../protocol/permission";
import { Jobs } from "./jobs";
import { SeenFiles } from "./seen-files";

/** One agent's view of the user's tree, and the processes that it has started there. */
export class Workspace {
  readonly seen = new SeenFiles();
  readonly jobs = new Jobs();

  constructor(
    /** Absolute, with its links resolved. Relative paths and commands start here. */
    readonly root: string,
    readonly env: Env,
  ) {}

  /** For another agent: it has seen nothing, and its processes are its own. */
  sibling(root = this.root) {
    return new Workspace(root, this.env);
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }

  /** Ends every process that is still running. */
  close(): Promise<void> {
    return this.jobs.endAll();
  }
}
