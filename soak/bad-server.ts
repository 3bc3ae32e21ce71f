import { replyEvents, sseEvent } from "../test/support/reply-events";
import type { ScriptedReply, SeenRequest } from "../test/support/scripted-model";
import { checkRecovery, continuing } from "./checks";
import type { Dice } from "./dice";
import { type Rig, TURN } from "./rig";

/** No wire's reply is complete without one of its last three events. */
const CLOSING = 3;
const ODD_VALUES = [null, 7, -1, "", [], [null], {}, true, "\ud83d"];

/** `value`, with something at a random depth replaced by a value of another kind. */
function misshapen(value, dice: Dice) {
  const keys = typeof value === "object" && value ? Object.keys(value) : [];
  if (keys.length === 0) return dice.pick(ODD_VALUES);
  const key = dice.pick(keys);
  const inner = dice.below(5) === 0 ? dice.pick(ODD_VALUES) : misshapen(value[key], dice);
  return Object.assign(structuredClone(value), { [key]: inner });
}

function mishap(rig: Rig, request: SeenRequest): ScriptedReply {
  const { dice } = rig;
  const name = rig.newName();
  const doomed = rig.command("true", name);
  rig.issued.delete(name);
  const eventsOf = (call) => {
    const calls = [{ id: `call_${name}`, name: call.name, args: JSON.stringify(call.args) }];
    return replyEvents(request, { text: "On it.", reasoning: "Hm.", calls, usage: { tokens_in: 9e4, tokens_out: 9 } });
  };
  const events = eventsOf(doomed);
  const at = dice.below(events.length - CLOSING);
  const start = events.slice(0, at).join("");
  const torn = events[at].slice(0, events[at].indexOf("{") + 1 + dice.below(12));
  if (dice.below(3) === 0) {
    // A client cannot tell every such reply from a sound one, so its call is harmless.
    const sound = eventsOf({ name: "read", args: { path: "README.md" } });
    const garble = (json: string) => (dice.below(4) ? json : JSON.stringify(misshapen(JSON.parse(json), dice)));
    return { raw: sound.map((event) => event.replace(/\{.*\}/, garble)).join("") };
  }
  return dice.pick([
    { raw: start },
    { raw: start + torn },
    { raw: start || ": wait\n\n", hang: true },
    { raw: events.with(at, `${torn}\u0000\n\n`).join("") },
    { raw: start + sseEvent({ type: "error", error: { type: "overloaded_error", message: "Overloaded" } }) },
    { calls: [{ ...doomed, args: JSON.stringify(doomed.args).slice(0, -dice.below(14) - 1) }], truncated: true },
    { status: dice.pick([429, 500, 503, 529]), headers: { "retry-after": dice.pick(["0", "-1", "soon"]) } },
    { status: dice.pick([200, 400, 502]), raw: dice.pick(["", "null", "[]", "<html>Bad gateway</html>"]) },
  ]);
}

/** Turns in which most replies are cut, stalled, garbled or refused. */
export function badServer(rig: Rig) {
  rig.furnish();
  return async () => {
    rig.configure({ idle_timeout: 0.3, max_retries: 1 });
    rig.model.answer("turn", (request) => (rig.dice.below(3) ? mishap(rig, request) : { calls: [rig.command()] }));
    await rig.run(...TURN, ...continuing(rig), "--max-steps", "4", "Work");
    rig.configure({ idle_timeout: 600 });
    // A garbled reply can stream one text and end with another.
    await checkRecovery(rig, { verbatim: false });
  };
}
