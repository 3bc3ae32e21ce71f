import type { ScriptedReply } from "../test/support/scripted-model";
import type { Rig } from "./rig";

/** One step of an ordinary turn: some words, and one or two calls. */
export function someWork(rig: Rig): ScriptedReply {
  const { dice } = rig;
  const calls = [
    () => rig.command(`echo ${dice.below(1000)} | tee made-${dice.below(4)}.txt`),
    () => rig.command("echo begun; sleep 0.02"),
    () => rig.command("sleep 300 &"),
    () => ({ name: "write", args: { path: `notes/${rig.newName()}.txt`, content: "A note.\n" } }),
    () => ({ name: "read", args: { path: "README.md" } }),
  ];
  return {
    text: `Step ${rig.newName()}.`,
    reasoning: dice.pick([undefined, "Let me think."]),
    calls: Array.from({ length: 1 + dice.below(2) }, () => dice.pick(calls)()),
    paceMs: dice.pick([0, 0, 1]),
  };
}
