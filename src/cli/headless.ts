import type { Action } from "../protocol/actions";
import { isTurnEvent, type Outcome, type PortEvent } from "../protocol/events";
import { NOBODY_TO_ASK } from "../protocol/permission";
import { oneLine } from "../protocol/text";
import type { FrontPort } from "./front-port";
import { print, printJson, warn } from "./output";
import { endRequested, statusFor } from "./signals";

const STATUS_EVERY_MS = 3000;

/** Runs one piece of work with no screen: its answer goes to stdout and all else to stderr. Returns the exit status. */
export async function runHeadless(port: FrontPort, action: Action, { json = false }): Promise<number> {
  const { promise: ended, resolve } = Promise.withResolvers<Outcome>();
  const end = endRequested();
  let handingOver: Promise<unknown> | undefined;
  end.addEventListener("abort", () => {
    const { own } = port;
    if (end.reason !== "SIGHUP") port.send({ type: "Cancel" });
    else if (own) handingOver = import("./hand-over").then(({ handOver }) => handOver(own));
    else resolve("handed_over");
  });

  let answer = "";
  let done = false;
  let statusShown = { text: "", at: -Infinity };
  port.events((event) => {
    if (event.type === "Status") {
      if (!event.text || event.text === statusShown.text || performance.now() - statusShown.at < STATUS_EVERY_MS)
        return;
      statusShown = { text: event.text, at: performance.now() };
      return warn(oneLine(event.text, 160));
    }
    // A reflection may report after the turn, but `Done` is the last line.
    if (json && isTurnEvent(event) && !done) printJson(event);
    done ||= event.type === "Done";
    const progress = json && event.type !== "Error" ? undefined : progressLine(event);
    if (progress) warn(progress);
    if (event.type === "AssistantMessage") answer = event.message.calls?.length ? "" : event.message.content.trim();
    if (event.type === "SystemNote" && event.kind === "review") answer = event.message;
    if (event.type === "Done") resolve(event.outcome);
  });
  port.send(action);
  // Only a session that the daemon shares with others asks us anything, and it may be asking already.
  if (!port.own) {
    port.subscribe(({ approval }) => {
      if (approval) port.send({ type: "Approve", id: approval.id, decision: "deny", reason: NOBODY_TO_ASK });
    });
  }

  const outcome = await ended;
  await handingOver;
  if (!json && answer) print(answer);
  if (end.aborted) return statusFor(end.reason);
  return outcome === "done" ? 0 : 1;
}

function progressLine(event: PortEvent): string | undefined {
  switch (event.type) {
    case "AssistantMessage":
      return event.message.calls?.length ? event.message.content.trim() : undefined;
    case "ToolStart":
      return `• ${event.name} ${oneLine(event.subject, 160)}`;
    case "ToolResult":
      if (event.name === "memory" && event.details?.diff) return `  ${event.output}`;
      return event.is_error ? `  ✗ ${event.name}: ${oneLine(event.output, 300)}` : undefined;
    case "Retry":
      return `Retry ${event.attempt} in ${(event.delay_ms / 1000).toFixed(1)} s: ${oneLine(event.message.split(". ")[0] ?? "", 160)}`;
    case "SystemNote":
      return event.kind === "review" ? undefined : event.message;
    case "Error":
      return `zesdex: ${event.message}`;
    default:
      return undefined;
  }
}
