import { assign, sendParent, setup } from "xstate";
import { unansweredCalls } from "../context/repair";
import { REPEATS_TO_STOP, repetitions } from "../context/repetition";
import type { Action } from "../protocol/actions";
import { messageOf } from "../protocol/errors";
import type { HistoryEvent, Outcome } from "../protocol/events";
import { isMessage, type LogEntry, type LogRecord } from "../protocol/log";
import type { Logged, ToolCall } from "../protocol/message";
import type { Reply } from "../protocol/model";
import { ModelError } from "../protocol/model";
import type { Approval } from "../protocol/permission";
import type { Activity, Prompt } from "../protocol/snapshot";
import { compactionMachine } from "./compaction";
import { lastingEffect, promisedEffect } from "./effects";
import { eventsFor, historyAfter } from "./runtime";
import { type digest, retryDelay } from "./turn-rules";

/** A call that has been validated and judged. With neither `refusal` nor `approval`, it may run. */
export type Admission = { call: ToolCall; subject: string; refusal?: string; approval?: Approval };

export type TurnInput = {
  messages: readonly Logged[];
  inbox: Prompt[];
  maxSteps?: number;
  maxRetries: number;
  /** Goes on with a turn that was paused after this many steps, running the calls that it had not started. */
  pausedAt?: number;
};
export type TurnOutput = { outcome: Outcome; messages: readonly Logged[]; step: number };

/** What a turn tells whoever started it. */
export type TurnReport =
  | { type: "Happened"; events: HistoryEvent[] }
  | { type: "Doing"; activity: Activity }
  | { type: "Took"; ids: string[] }
  | { type: "Asking"; approval: Approval }
  | { type: "Answered"; id: string };

export type RunnerReport =
  { type: "Recorded"; entries: LogEntry[] } | { type: "Ran" } | { type: "Broke"; error: unknown };

type Events =
  | Extract<Action, { type: "Cancel" | "Approve" }>
  | { type: "Inbox"; prompts: Prompt[] }
  | { type: "Pause" }
  | RunnerReport;

type Context = TurnInput & {
  /** The prompts being logged for this step. */
  taking: Prompt[];
  step: number;
  /** Failures of the current request. */
  attempt: number;
  retry: { delay: number; message: string };
  digest?: ReturnType<typeof digest>;
  pausing: boolean;
  crowded: boolean;
  /** How often in a row the provider has found the request too large. */
  overflows: number;
  compacted: LogRecord[];
  batch: Admission[];
  outcome: Outcome;
  error?: string;
};

export const doing = (activity: Activity) => ({ type: "report", params: { type: "Doing", activity } }) as const;

/** The actions that take in what an effect has logged: it joins this turn's history, and is reported. */
export const absorb = <Event>(logged: (event: Event) => LogEntry[]) =>
  [
    {
      type: "report",
      params: ({ context, event }: { context: Context; event: Event }): TurnReport => ({
        type: "Happened",
        events: eventsFor(logged(event), context.messages),
      }),
    },
    { type: "remember", params: ({ event }: { event: Event }) => logged(event) },
  ] as const;

const MOST_OVERFLOWS = 6;

/** How long running tools get to end after a cancel. */
const CANCEL_DEADLINE_MS = 10_000;

export const waiting = ({ batch }: Context) => batch.find((admission) => admission.approval)?.approval;

/** The effects, actions and guards that the turn machine is written in. */
export const turnParts = setup({
  types: { input: {} as TurnInput, output: {} as TurnOutput, context: {} as Context, events: {} as Events },
  actors: {
    /** Logs `records`, then the prompts with whatever accompanies them, and says whether the window is `crowded`. */
    prepare: promisedEffect<
      { entries: LogEntry[]; crowded: boolean; refusal: string | undefined },
      { prompts: Prompt[]; records: LogRecord[]; messages: readonly Logged[]; step: number }
    >("prepare"),
    compaction: compactionMachine,
    /** One attempt at a request. */
    stream: promisedEffect<Reply, { messages: readonly Logged[] }>("stream"),
    /** Logs the records, after any reply that was left half-streamed. */
    record: promisedEffect<LogEntry[], LogRecord[]>("record"),
    /** Logs any objection to the answer. If that includes a message, the turn goes on. */
    conclude: promisedEffect<LogEntry[], { messages: readonly Logged[] }>("conclude"),
    /** Logs what closes a turn, such as its checkpoint. */
    settle: promisedEffect<LogEntry[]>("settle"),
    /** Judges the first unanswered call, and those after it that may run beside it. */
    admit: promisedEffect<Admission[], { messages: readonly Logged[] }>("admit"),
    /** Runs a batch and logs its results, sending `RunnerReport`s. */
    run: lastingEffect<{ type: "Abort" }, Admission[]>("run"),
  },
  actions: {
    report: sendParent((_, report: TurnReport) => report),
    /** Keeps the rules that the user chose to allow always. */
    allow: (_, _rules: string[]) => {},
    remember: assign(({ context }, entries: LogEntry[]) => ({
      messages: historyAfter(context.messages, entries),
    })),
    fail: assign((_, { error }: { error: unknown }) => ({ outcome: "failed", error: messageOf(error) })),
    cancel: assign({ outcome: "cancelled" }),
  },
  guards: {
    takenOver: ({ context }) => context.pausedAt !== undefined,
    crowded: ({ context }) => context.crowded,
    callsRemain: ({ context }) => unansweredCalls(context.messages).length > 0,
    answered: ({ context }) => context.digest?.unfinished === false && context.inbox.length === 0,
    outOfSteps: ({ context }) => context.step >= (context.maxSteps ?? Infinity),
    stuck: ({ context }) => context.inbox.length === 0 && repetitions(context.messages) >= REPEATS_TO_STOP,
    mayRetry: ({ context }, { error }: { error: unknown }) =>
      context.attempt < context.maxRetries && retryDelay(error, context.attempt) !== undefined,
    mayShrink: ({ context }, { error }: { error: unknown }) =>
      context.overflows < MOST_OVERFLOWS && error instanceof ModelError && error.failure.kind === "overflow",
    pausing: ({ context }) => context.pausing,
    stopping: ({ context }) => context.outcome !== "done",
    needsApproval: ({ context }) => waiting(context) !== undefined,
    answersThis: ({ context, event }) => event.type === "Approve" && event.id === waiting(context)?.id,
    sentBack: (_, logged: LogEntry[]) => logged.some(isMessage),
  },
  delays: { backoff: ({ context }) => context.retry.delay, cancelDeadline: CANCEL_DEADLINE_MS },
});
