import * as fs from "node:fs";
import { processIdentity } from "../src/store/process-identity";

function about(pid: number, file: string) {
  try {
    return fs.readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

/** The processes of one rig. They are found through /proc, so elsewhere than on Linux there seem to be none. */
export class Processes {
  private readonly children = new Map<number, string | undefined>();

  /** `marker` is in the environment or the arguments of each, apart from watchdogs. */
  constructor(private readonly marker: string) {}

  /** Watchdogs can be told only by their parent, so call this while it lives. */
  noteChildrenOf(pid: number) {
    for (const child of about(pid, `task/${pid}/children`).split(" ").filter(Boolean).map(Number))
      this.children.set(child, processIdentity(child));
  }

  living() {
    const isNoted = (pid: number) => this.children.get(pid) && this.children.get(pid) === processIdentity(pid);
    const isMarked = (pid: number) => (about(pid, "environ") + about(pid, "cmdline")).includes(this.marker);
    return (fs.existsSync("/proc") ? fs.readdirSync("/proc") : [])
      .map(Number)
      .filter((pid) => pid && (isNoted(pid) || isMarked(pid)))
      .map((pid) => ({ pid, command: about(pid, "cmdline").replaceAll("\0", " ").slice(0, 120) }));
  }

  endAll() {
    for (const { pid } of this.living()) {
      try {
        process.kill(pid, "SIGKILL");
      } catch {
        // It has just ended by itself.
      }
    }
  }
}
