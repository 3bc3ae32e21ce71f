import { planningNotice } from "../context/reminders";
import { systemPrompt } from "../context/system-prompt";
import { loadInstructions } from "../extensions/instructions";
import type { ProgressEvent } from "../protocol/events";
import { type LogEntry, type LogRecord, note } from "../protocol/log";
import type { Logged, Prefix, UserMessage } from "../protocol/message";
import type { ModelChoice } from "../protocol/model";
import type { Prompt } from "../protocol/snapshot";
import { addProjectRules, projectRules } from "../store/project-rules";
import { BUILTIN_TOOLS } from "../tools/builtin";
import type { Policy } from "../tools/permission";
import { specOf } from "../tools/spec";
import type { Agent } from "./agent";
import { CallPath } from "./call-path";
import { FolderInstructions } from "./folder-instructions";
import { Ledger } from "./ledger";
import { mentionedFiles } from "./mentions";
import { Preferences } from "./preferences";
import type { Surroundings } from "./surroundings";

/** The agent that the user talks to. */
export class MainAgent implements Agent {
  readonly purpose = "turn";
  readonly calls: CallPath;
  readonly ledger = new Ledger();
  readonly preferences: Preferences;
  private loggedPrefix?: Prefix;
  /** For the context meter, until the first step logs the real one. */
  private likelyPrefix?: Prefix;
  private loggedChoice?: ModelChoice;
  private rules: string[];
  private readonly folders: FolderInstructions;

  constructor(private readonly around: Surroundings) {
    const { data, workspace, store, options, project } = around;
    const spillFolder = store.path("output");
    this.rules = projectRules(data, project);
    this.preferences = new Preferences(around, () => {
      this.loggedPrefix = this.likelyPrefix = undefined;
      this.rules = projectRules(data, project);
    });
    this.folders = new FolderInstructions(workspace);
    this.calls = new CallPath({
      tools: BUILTIN_TOOLS,
      workspace,
      spillFolder,
      log: () => store.entries(),
      unattended: () => options.unattended ?? false,
      policy: () => this.policy(),
      onProgress: around.onProgress,
      afterwards: async (call) => this.folders.dueWith(call),
    });
  }

  get model() {
    return this.around.model;
  }

  /** Takes note of an entry of the log, whether replayed or new. */
  observe(entry: LogEntry) {
    this.ledger.observe(entry);
    if ("role" in entry) {
      if (entry.role === "tool" && entry.details?.seen) this.around.workspace.seen.restore(entry.details.seen);
    } else if (entry.type === "prefix") this.loggedPrefix = { system: entry.system, tools: entry.tools };
    else if (entry.type === "model") this.loggedChoice = entry.choice;
  }

  prefix() {
    if (this.loggedPrefix) return this.loggedPrefix;
    this.likelyPrefix ??= this.freshPrefix().prefix;
    return this.likelyPrefix;
  }

  append(records: LogRecord[]) {
    const entries = this.around.store.append(records);
    for (const entry of entries) this.observe(entry);
    return entries;
  }

  async prepare(prompts: Prompt[], messages: readonly Logged[]) {
    await this.preferences.settled;
    this.folders.beginStep(messages);
    const records: LogRecord[] = [];
    const { choice } = this.model.chosen;
    const modelChanged = !Bun.deepEquals(choice, this.loggedChoice);
    if (modelChanged) records.push({ type: "model", choice });
    if (modelChanged || !this.loggedPrefix) {
      const { prefix, warnings } = this.freshPrefix();
      records.push({ type: "prefix", ...prefix }, ...warnings.map((warning) => note("warning", warning)));
    }

    const planning = this.around.mode() === "plan";
    const notice = planningNotice(messages, planning);
    if (notice) records.push({ role: "user", content: notice, synthetic: true, planning });
    for (const { text } of prompts) records.push(await this.userMessage(text));
    return records;
  }

  allow(rules: string[]) {
    this.rules = [...this.rules, ...rules];
    try {
      addProjectRules(this.around.data, this.around.project, rules);
    } catch {
      // The rules still hold for this session, and a disk that cannot be written stops the turn at its next record.
    }
  }

  onProgress(event: ProgressEvent) {
    this.around.onProgress(event);
  }

  private policy(): Policy {
    const { workspace, store, mode } = this.around;
    const { allow, deny } = this.model.settings;
    const { root, env } = workspace;
    return {
      mode: mode(),
      root,
      home: env.HOME,
      allow: [...allow, ...this.rules],
      deny,
      readable: [store.path("output")],
    };
  }

  private async userMessage(text: string): Promise<UserMessage> {
    const files = await mentionedFiles(text, this.around.workspace, this.policy());
    return { role: "user", content: text, attached: files.join("\n\n") || undefined };
  }

  private freshPrefix() {
    const { workspace, data } = this.around;
    const { files, warnings } = loadInstructions(workspace, data.root);
    const concise = this.model.settings.concise_output;
    const system = systemPrompt({ cwd: workspace.root, platform: process.platform, concise, instructions: files });
    return { prefix: { system, tools: BUILTIN_TOOLS.map(specOf) }, warnings };
  }
}
