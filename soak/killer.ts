import type { Rig } from "./rig";

/** Kills one kind of work at random instants. It learns how long that work takes, so that kills reach its very end. */
export class Killer {
  /** Those that found the process alive. */
  kills = 0;
  /** How many of them met each state that is worth meeting. */
  readonly met: Record<string, number> = {};
  private spanMs = 200;

  /** `over` resolves when the work is done, and a kill would come too late. */
  async strike(rig: Rig, victim: Bun.Subprocess, over: Promise<unknown> = victim.exited) {
    // The root favours late instants: the early ones are all start-up.
    const instant = Bun.sleep(this.spanMs * Math.sqrt(rig.dice.fraction()));
    const inTime = await Promise.race([instant.then(() => true), over.then(() => false)]);
    rig.processes.noteChildrenOf(victim.pid);
    victim.kill("SIGKILL");
    await victim.exited;
    const landed = inTime && victim.signalCode === "SIGKILL";
    this.spanMs *= landed ? 1.06 : 0.8;
    if (landed) this.kills++;
  }

  async run(rig: Rig, ...args: string[]) {
    const { child, result } = rig.start(args);
    await this.strike(rig, child);
    return result();
  }

  note(state: string, wasMet: boolean) {
    this.met[state] = (this.met[state] ?? 0) + Number(wasMet);
  }
}
