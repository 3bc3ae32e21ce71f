/** These mount file systems, so they must run in a mount namespace of their own. */
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { $ } from "bun";
import { checkRecovery } from "./checks";
import { type Rig, TURN } from "./rig";
import { someWork } from "./work";

const PAGE = 4096;

/** Runs a turn and some other commands. Each may fail, but must then say that the disk is why. */
async function useAnyway(rig: Rig) {
  const [id] = fs.readdirSync(join(rig.data, "sessions"));
  const others = [
    ["sessions", "list"],
    ["sessions", "search", "Step"],
    ["sessions", "export", id],
    ["memory", "add", rig.newName(), "A fact."],
    ["memory", "list"],
    ["lessons", "list"],
    ["trust", "revoke"],
    ["edits"],
    ["daemon", "start"],
  ];
  rig.plan(3, () => someWork(rig));
  for (const args of [[...TURN, "-c", "Work"], rig.dice.pick(others), rig.dice.pick(others), ["daemon", "stop"]]) {
    const { status, stderr } = await rig.run(...args);
    assert(status !== 1 || /disk|space/.test(stderr), `zesdex ${args.join(" ")} does not blame the disk: ${stderr}`);
  }
}

async function onSmallDisk(rig: Rig) {
  await $`mount -t tmpfs -o size=8m soak ${rig.disk}`;
  rig.furnish();
  await checkRecovery(rig);
}

export async function fullDisk(rig: Rig) {
  await onSmallDisk(rig);
  return async () => {
    const filler = join(rig.disk, "filler");
    const pages = fs.statfsSync(rig.disk).bavail - rig.dice.pick([0, rig.dice.below(4), rig.dice.below(24)]);
    fs.writeFileSync(filler, Buffer.alloc(pages * PAGE));
    await useAnyway(rig);
    fs.rmSync(filler);
    await checkRecovery(rig);
  };
}

export async function readOnlyDisk(rig: Rig) {
  await onSmallDisk(rig);
  return async () => {
    await $`mount -o remount,ro ${rig.disk}`;
    await useAnyway(rig);
    await $`mount -o remount,rw ${rig.disk}`;
    await checkRecovery(rig);
  };
}
