import { fromCallback } from "xstate";
import { eventFor } from "../actors/runtime";
import type { ErrandEvent, ErrandReport } from "../actors/session-parts";
import type { Errand } from "../protocol/actions";
import { messageOf } from "../protocol/errors";
import { type LogRecord, note } from "../protocol/log";
import type { MainAgent } from "./main-agent";
import type { Surroundings } from "./surroundings";
import { runUserCommand } from "./user-command";

export type ErrandContext = {
  around: Surroundings;
  agent: MainAgent;
  signal: AbortSignal;
  /** Logs the records, and shows them. */
  record(records: LogRecord[]): void;
};

type Runners = {
  [Type in Errand["type"]]: (errand: Extract<Errand, { type: Type }>, context: ErrandContext) => Promise<void>;
};

const RUNNERS: Runners = { Shell: runUserCommand };

const run = <Type extends Errand["type"]>(
  errand: Extract<Errand, { type: Type }> & { type: Type },
  context: ErrandContext,
) => RUNNERS[errand.type](errand, context);

/** The session machine's `errand` effect. */
export const errandsFor = (around: Surroundings, agent: MainAgent) =>
  fromCallback<ErrandEvent, Errand | undefined>(({ input, receive, sendBack }) => {
    if (!input) return;
    const report: (report: ErrandReport) => void = sendBack;
    const cancel = new AbortController();
    receive(({ type }) => type === "Cancel" && cancel.abort());
    const record = (records: LogRecord[]) =>
      report({ type: "Happened", events: agent.append(records).flatMap((entry) => eventFor(entry) ?? []) });

    run(input, { around, agent, signal: cancel.signal, record })
      .then(
        () => (cancel.signal.aborted ? "cancelled" : "done"),
        (error) => {
          if (cancel.signal.aborted) return "cancelled";
          try {
            record([note("error", messageOf(error))]);
          } catch {
            around.toast(messageOf(error));
          }
          return "failed";
        },
      )
      .then((outcome) => report({ type: "Finished", outcome }));
    return () => cancel.abort();
  });
