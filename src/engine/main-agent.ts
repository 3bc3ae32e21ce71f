import { planningNotice } from "../context/reminders";
import { type PromptFacts, systemPrompt } from "../context/system-prompt";
import { Timeline } from "../context/timeline";
import { loadInstructions } from "../extensions/instructions";
import type { ProgressEvent } from "../protocol/events";
import type { HiveView } from "../protocol/hive";
import { type LogEntry, type LogRecord, note } from "../protocol/log";
import type { Logged, Prefix } from "../protocol/message";
import type { ModelChoice } from "../protocol/model";
import type { Mode } from "../protocol/permission";
import type { Prompt } from "../protocol/snapshot";
import { BUILTIN_TOOLS } from "../tools/builtin";
import { memoryTool } from "../tools/memory";
import { taskTool } from "../tools/task";
import type { Tool } from "../tools/tool";
import type { Agent } from "./agent";
import { CallPath, type CallPathOptions } from "./call-path";
import { FolderInstructions } from "./folder-instructions";
import { Guard } from "./guard";
import { Learning } from "./learning";
import { Ledger } from "./ledger";
import { mentionedFiles } from "./mentions";
import { Preferences } from "./preferences";
import { Recollection } from "./recollection";
import { SafetyNet } from "./safety-net";
import type { SideAgent } from "./side-agent";
import { isSmall, longestResultFor, specsFor, suits } from "./small-model";
import { subagentsOf } from "./subagents";
import type { Surroundings } from "./surroundings";

type OwnOptions = Pick<CallPathOptions, "tools" | "workspace" | "spillFolder" | "log" | "onProgress"> & { mode?: Mode };

/** The agent that the user talks to. */
export class MainAgent implements Agent {
  readonly purpose = "turn";
  readonly calls: CallPath;
  readonly guard: Guard;
  readonly net: SafetyNet;
  readonly preferences: Preferences;
  readonly recollection: Recollection;
  readonly learning: Learning;
  readonly timeline = new Timeline();
  /** Those that are running. */
  readonly sideAgents = new Set<SideAgent>();
  /** The hive that is running, or that the last turn was. */
  hive: HiveView | null = null;
  ledger = new Ledger();
  private loggedPrefix?: Prefix;
  /** For the context meter, until the first step logs the real one. */
  private likelyPrefix?: Prefix;
  private loggedChoice?: ModelChoice;
  private readonly folders: FolderInstructions;
  private readonly tools: Tool[];
  private sideAgentsMayAsk = true;

  constructor(readonly around: Surroundings) {
    const { workspace, store, onProgress } = around;
    this.guard = new Guard(around);
    this.net = new SafetyNet(around, this.timeline);
    this.preferences = new Preferences(around, () => {
      this.loggedPrefix = this.likelyPrefix = undefined;
      this.guard.reload();
    });
    this.recollection = new Recollection(around);
    this.learning = new Learning(around, this.recollection.lessons);
    this.tools = [...BUILTIN_TOOLS, memoryTool(this.recollection.memories), taskTool(subagentsOf(this))];
    this.folders = new FolderInstructions(workspace);
    const spillFolder = store.path("output");
    this.calls = this.callPath({
      tools: () => this.tools,
      workspace,
      spillFolder,
      log: () => this.log(),
      onProgress,
    });
  }

  get model() {
    return this.around.model;
  }

  get toolsForSideAgents() {
    return this.tools.filter(({ name }) => !["task", "memory"].includes(name));
  }

  /** The path for this agent's calls, or for a side agent's: all go through the same permissions and checkpoints. */
  callPath({ mode, ...own }: OwnOptions) {
    const { around } = this;
    const isMain = own.workspace === around.workspace;
    const inUsersFiles = own.workspace.root === around.workspace.root;
    return new CallPath({
      ...own,
      unattended: () => around.options.unattended === true || (!isMain && !this.sideAgentsMayAsk),
      policy: () => this.guard.policy(own.workspace, mode),
      longestResult: () => longestResultFor(this.model),
      beforehand: async (call) => (inUsersFiles ? this.net.beforeCall(call) : undefined),
      afterwards: async (call) => (isMain ? this.folders.dueWith(call) : undefined),
    });
  }

  /** A side agent cannot be handed to the daemon, so with no screen left its approvals are denied. */
  stopSideAgentsAsking() {
    this.sideAgentsMayAsk = false;
    for (const agent of this.sideAgents) agent.giveUpAsking();
  }

  /** Takes note of an entry of the log, whether replayed or new. */
  observe(entry: LogEntry) {
    this.ledger.observe(entry);
    this.timeline.observe(entry);
    if ("type" in entry && (entry.type === "turn" || entry.type === "undo")) this.hive = null;
    this.learning.signals.observe(entry);
    if ("role" in entry) {
      if (entry.role === "tool" && entry.details?.seen) this.around.workspace.seen.restore(entry.details.seen);
    } else if (entry.type === "prefix") this.loggedPrefix = { system: entry.system, tools: entry.tools };
    else if (entry.type === "model") this.loggedChoice = entry.choice;
  }

  /** The log, without what was undone. */
  log() {
    return this.timeline.standing(this.around.store.entries());
  }

  /** Likewise, and forgets what was undone as it goes. */
  *rewind() {
    this.ledger = new Ledger();
    for (const entry of this.log()) {
      this.ledger.observe(entry);
      yield entry;
    }
  }

  prefix() {
    if (this.loggedPrefix) return this.loggedPrefix;
    this.likelyPrefix ??= this.freshPrefix().prefix;
    return this.likelyPrefix;
  }

  /** The system prompt for a side agent with this `role`: it has the user's instructions too. */
  systemFor(role?: string, cwd = this.around.workspace.root) {
    return this.systemPrompt({ role, cwd }).system;
  }

  append(records: LogRecord[]) {
    const entries = this.around.store.append(records);
    for (const entry of entries) this.observe(entry);
    return entries;
  }

  async prepare(prompts: Prompt[], messages: readonly Logged[], step: number) {
    await this.preferences.settled;
    this.folders.beginStep(messages);
    const records: LogRecord[] = [];
    const { choice } = this.model.chosen;
    const modelChanged = !Bun.deepEquals(choice, this.loggedChoice);
    if (modelChanged) records.push({ type: "model", choice });
    if (modelChanged || !this.loggedPrefix || !suits(this.model, this.loggedPrefix)) {
      const memories = await this.recollection.index();
      const { prefix, warnings } = this.freshPrefix(memories.section ? [memories.section] : []);
      records.push(
        { type: "prefix", ...prefix },
        ...[...warnings, ...memories.warnings].map((warning) => note("warning", warning)),
      );
    }

    if (step === 0 && prompts.length > 0) records.push({ type: "turn" });
    const planning = this.around.mode() === "plan";
    const notice = planningNotice(messages, planning);
    if (notice) records.push({ role: "user", content: notice, synthetic: true, planning });
    for (const { text } of prompts) records.push(...(await this.promptRecords(text, messages)));
    return records;
  }

  settle() {
    this.learning.afterTurn();
    return this.net.settle();
  }

  async close() {
    await Promise.all([this.net.close(), this.learning.close()]);
  }

  allow(rules: string[]) {
    this.guard.allow(rules);
  }

  onProgress(event: ProgressEvent) {
    this.around.onProgress(event);
  }

  private async promptRecords(text: string, history: readonly Logged[]): Promise<LogRecord[]> {
    const { workspace } = this.around;
    const files = await mentionedFiles(text, workspace, this.guard.policy(workspace));
    const { blocks, notes } = await this.recollection.forPrompt(text, history);
    return [{ role: "user", content: text, attached: [...blocks, ...files].join("\n\n") || undefined }, ...notes];
  }

  private systemPrompt({ role, cwd = this.around.workspace.root, extras }: Partial<PromptFacts>) {
    const { files, warnings } = loadInstructions(this.around.workspace, this.around.data.root);
    const concise = this.model.settings.concise_output;
    const small = isSmall(this.model);
    return {
      system: systemPrompt({ role, cwd, platform: process.platform, concise, small, extras, instructions: files }),
      warnings,
    };
  }

  private freshPrefix(extras: string[] = []) {
    const { system, warnings } = this.systemPrompt({ extras });
    return { prefix: { system, tools: specsFor(this.model, this.tools) }, warnings };
  }
}
