import { existsSync } from "node:fs";
import { type Actor, createActor, fromCallback, fromPromise, waitFor } from "xstate";
import { lockMachine } from "../actors/lock";
import { eventsFor } from "../actors/runtime";
import { sessionMachine } from "../actors/session";
import { type HandOver, handOverOf } from "../actors/session-parts";
import { loadTokenizer } from "../llm/tokens";
import type { SessionAction } from "../protocol/actions";
import { Failure, messageOf } from "../protocol/errors";
import type { PortEvent } from "../protocol/events";
import { forFrontEnds, withoutImages } from "../protocol/image";
import type { LockHolder } from "../protocol/log";
import { note } from "../protocol/log";
import type { Port, Unsubscribe } from "../protocol/port";
import type { SessionState } from "../protocol/queries";
import type { StateSnapshot } from "../protocol/snapshot";
import { traces } from "../protocol/trace";
import { SessionStore } from "../store/session-store";
import { currentBranch, findRepository, projectRoot } from "../workspace/repository";
import { Workspace } from "../workspace/workspace";
import { turnFor } from "./agent";
import { errandsFor } from "./errands";
import { liveAfter, NOTHING_LIVE } from "./live-step";
import { loadHistory } from "./load-history";
import { MainAgent } from "./main-agent";
import { obstacleTo } from "./model-choice";
import { ModelLink } from "./model-link";
import { unsentPrompt } from "./recovery";
import type { SessionPlan } from "./session-plan";
import { traceEvent, traceTransitions } from "./session-trace";
import type { Surroundings } from "./surroundings";
import type { Site } from "./worktree-start";

export type Watcher = { emit(event: PortEvent): void; changed(): void };

/** With more tokens than this only estimated, the meter is worth loading the tokenizer for. */
const ROUGH_TOKENS = 4000;

async function siteFor(plan: SessionPlan): Promise<Site> {
  if (!plan.worktree && !plan.options.worktree) return { root: plan.cwd, records: [] };
  const { formerWorktree, newWorktree } = await import("./worktree-start");
  return plan.worktree ? formerWorktree(plan, plan.worktree) : newWorktree(plan);
}

/** An open session: the session machine with its real effects, for ports to show. */
export class Session {
  readonly around: Surroundings;
  readonly agent: MainAgent;
  /** What had to be said on opening, before anybody could listen. */
  readonly openingNotes: PortEvent[] = [];
  private readonly actor: Actor<typeof sessionMachine>;
  private readonly watchers = new Set<Watcher>();
  private live = NOTHING_LIVE;
  private branch: string | null = null;

  /** Rejects with a `Failure` if the session is in use, or cannot be read. */
  static async open(plan: SessionPlan) {
    const session = new Session(plan, await siteFor(plan));
    const { actor } = session;
    const { context } = await waitFor(actor.start(), (state) => !state.matches("opening") && !state.matches("closing"));
    if (context.refusal) throw new Failure(context.refusal);
    return session;
  }

  private constructor(
    private readonly plan: SessionPlan,
    private readonly site: Site,
  ) {
    const { data, id, cwd, env, options, configuration, chosen } = plan;
    const { settings } = configuration;
    this.around = {
      data,
      options,
      store: new SessionStore(data, id, cwd),
      workspace: new Workspace(site.root, env),
      home: cwd,
      project: projectRoot(cwd),
      model: new ModelLink(chosen, settings, id, data, (text) => this.publish({ type: "Status", text })),
      mode: () => this.context.mode,
      record: (records) => {
        const events = eventsFor(this.agent.append(records), this.messages);
        if (events.length > 0) this.actor.send({ type: "Happened", events });
      },
      changed: () => this.changed(),
      report: (report) => this.actor.send(report),
      toast: (message) => this.actor.send({ type: "Toast", message }),
      onProgress: (event) => this.publish(event),
    };
    this.agent = new MainAgent(this.around);
    const trace = traces.get(env);
    if (trace) this.watchers.add({ emit: (event) => traceEvent(trace, event), changed() {} });
    this.actor = createActor(this.machine(), {
      inspect: trace && traceTransitions(trace),
      input: {
        session_id: id,
        mode: options.mode ?? settings.mode,
        maxSteps: options.max_steps,
        maxRetries: settings.max_retries,
      },
    });
    this.actor.subscribe({ next: () => this.changed(), error: (error) => this.crashed(error) });
    this.actor.on("event", ({ event }) => this.publish(forFrontEnds(event)));
    this.readBranch();
  }

  get id() {
    return this.plan.id;
  }

  /** Whether anything has been said in it; if not, closing leaves no trace. */
  get isSaved() {
    return this.plan.resumed || this.around.store.info.message_count > 0;
  }

  get state(): SessionState {
    const { approvals, turn_start } = this.context;
    return approvals.length > 0 ? "waiting" : turn_start === null ? "idle" : "working";
  }

  /** False once it has closed, crashed or lost its lock. */
  get isUsable() {
    const state = this.actor.getSnapshot();
    return state.status === "active" && !state.matches("lockedOut");
  }

  get preferences() {
    return this.agent.preferences;
  }

  get messages() {
    return this.context.runtime.messages;
  }

  watch(watcher: Watcher): Unsubscribe {
    this.watchers.add(watcher);
    if (!this.around.options.unattended) this.agent.learning.count().catch(() => {});
    return () => this.watchers.delete(watcher);
  }

  send(action: SessionAction) {
    if (action.type === "Cancel") this.around.model.stopWaiting();
    if (action.type === "Cancel") this.agent.hooks.interrupt();
    if (this.actor.getSnapshot().status === "active") {
      return this.actor.send(
        action.type === "Submit" && action.hive ? { type: "Hive", text: action.text, ...action.hive } : action,
      );
    }
    this.publish({
      type: "Error",
      message: `This session has closed. Open it again with /resume ${this.id.slice(0, 8)}.`,
    });
    this.publish({ type: "Done", session_id: this.id, outcome: "failed" });
  }

  readonly query: Port["query"] = async (request) => (await import("./queries/list")).answerQuery(this, request);

  /** Cancels the turn, ends the session's processes and releases its lock. */
  async close() {
    if (this.actor.getSnapshot().status !== "active") return;
    this.around.model.stopWaiting();
    this.agent.hooks.interrupt();
    this.actor.send({ type: "Close" });
    await waitFor(this.actor, (state) => state.status === "done");
  }

  /** Closes as soon as the step in hand is logged. True if that left a turn for another process to take over. */
  async handOver() {
    this.around.store.lock.announceLeaving();
    this.actor.send({ type: "HandOver" });
    this.agent.stopSideAgentsAsking();
    const { context } = await waitFor(this.actor, (state) => state.status === "done");
    return handOverOf(context) !== undefined;
  }

  private get context() {
    return this.actor.getSnapshot().context;
  }

  private machine() {
    const { lock } = this.around.store;
    return sessionMachine.provide({
      actions: {
        adjust: (_, adjustment) => this.preferences.adjust(adjustment),
        shareAnswer: (_, answer) => {
          for (const agent of this.agent.sideAgents) agent.hear(answer);
        },
      },
      actors: {
        lock: lockMachine.provide({
          actors: {
            acquire: fromPromise(async (): Promise<LockHolder | undefined> => lock.acquire()),
            hold: fromCallback(({ sendBack }) => {
              lock.onLost = () => sendBack({ type: "Lost" });
              return () => lock.release();
            }),
          },
        }),
        turn: turnFor(this.agent),
        errand: errandsFor(this.around, this.agent),
        load: fromPromise(async () => this.load()),
        shutDown: fromPromise(({ input }) => this.shutDown(input)),
      },
    });
  }

  private async load() {
    const { configuration, resumed, options } = this.plan;
    this.preferences.untrusted = configuration.untrusted ?? null;
    // A command such as `undo` has no use for what is plugged in.
    const warnings = options.offline ? [] : [...configuration.warnings, ...(await this.agent.plugIn())];
    const { opened, notes } = loadHistory(this.around, this.agent, [
      ...this.site.records,
      ...warnings.map((text) => note("warning", text)),
    ]);
    this.agent.hooks.sessionStart(resumed ? "resume" : "startup");
    if (existsSync(this.around.data.path("worktrees")) && this.plan.resumed)
      await (await import("./hive/leftovers")).removeLeftovers(this.around);
    this.openingNotes.push(...notes);
    return opened;
  }

  private async shutDown(handOver?: HandOver) {
    const { workspace, store, model } = this.around;
    await this.agent.close().finally(() => Promise.all([workspace.close(), model.close()]));
    try {
      const unsent = this.context.queued.map(({ text }) => unsentPrompt(text));
      this.agent.append(handOver ? [{ type: "handover", ...handOver }] : unsent);
      this.updateDerived();
    } finally {
      store.close({ discard: !this.isSaved });
    }
    if (this.isSaved || !store.info.worktree) return;
    const { WorktreeEnd } = await import("./worktree-end");
    await new WorktreeEnd(this.plan.data, store.info, store.info.worktree, this.plan.env).removeIfSpare();
  }

  /** A bug has stopped the machine. The log is whole, so letting go of the session is all that it takes. */
  private async crashed(error: unknown) {
    this.publish({ type: "Error", message: `This session hit a bug, and must be opened again: ${messageOf(error)}` });
    this.publish({ type: "Done", session_id: this.id, outcome: "failed" });
    await this.shutDown().finally(() => this.around.store.lock.release());
    this.changed();
  }

  private publish(event: PortEvent) {
    this.live = liveAfter(this.live, event);
    if (event.type === "Delta" && event.kind === "text") this.around.store.addToDraft(event.text);
    if (event.type === "Retry") this.around.store.dropDraft();
    if (event.type === "Done") {
      this.updateDerived();
      this.readBranch();
    }
    for (const watcher of this.watchers) watcher.emit(event);
  }

  private changed() {
    for (const watcher of this.watchers) watcher.changed();
  }

  private tokenCount() {
    const { meter } = this.around.model;
    const { reported, counted } = meter.measure(this.agent.prefix(), this.messages);
    if (counted > ROUGH_TOKENS && this.context.turn_start === null) {
      loadTokenizer().then((count) => meter.use(count) && this.changed());
    }
    return reported + counted;
  }

  private updateDerived() {
    const { store, model } = this.around;
    store.updateDerived((message) => model.meter.message(message));
  }

  private readBranch() {
    const repository = findRepository(this.around.workspace.root);
    this.branch = (repository && currentBranch(repository)) ?? null;
  }

  snapshot(): StateSnapshot {
    const { runtime, transcript, mode, turn_start, activity, approvals, queued, toast } = this.context;
    const { model, workspace } = this.around;
    return {
      session_id: this.id,
      session_start: runtime.session_start,
      cwd: workspace.root,
      branch: this.branch,
      provider: model.chosen.choice.provider,
      model: model.chosen.choice.model,
      effort: model.settings.effort,
      theme: model.settings.theme,
      needs_login: obstacleTo(model.chosen) !== undefined,
      untrusted: this.preferences.untrusted,
      commands: this.agent.library.commands,
      mode,
      transcript: transcript.entries(),
      transcript_epoch: transcript.epoch,
      todos: runtime.todos,
      lessons_pending: this.agent.learning.pending,
      usage: runtime.usage,
      token_count: this.tokenCount(),
      context_window: model.window,
      hive_mind_converged: runtime.hive_mind_converged,
      hive: this.agent.hive,
      turn_in_flight: turn_start !== null,
      turn_start,
      activity,
      live: this.live,
      approval: approvals[0] ?? null,
      queued: queued.map(withoutImages),
      toast,
    };
  }
}
