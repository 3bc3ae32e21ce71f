import type { SessionModeState, SessionUpdate } from "@agentclientprotocol/sdk";
import { MODES, type Mode } from "../protocol/permission";
import type { StateSnapshot } from "../protocol/snapshot";

const ABOUT: Record<Mode, { name: string; description: string }> = {
  plan: { name: "Plan", description: "Reads and plans, and changes nothing" },
  ask: { name: "Ask", description: "Asks before edits and commands" },
  auto: { name: "Auto", description: "Edits the project and runs sandboxed commands without asking" },
  full: { name: "Full", description: "Edits and runs commands without asking" },
};

const PLAN_STATUS = { pending: "pending", active: "in_progress", done: "completed" } as const;

export const modesOf = (currentModeId: Mode): SessionModeState => ({
  currentModeId,
  availableModes: MODES.map((id) => ({ id, ...ABOUT[id] })),
});

export const planOf = (todos: StateSnapshot["todos"]): SessionUpdate => ({
  sessionUpdate: "plan",
  entries: todos.map(({ text, status }) => ({ content: text, status: PLAN_STATUS[status], priority: "medium" })),
});

/** What an editor shows beside the conversation. Each replaces the last of its kind. */
export const stateUpdates = ({
  mode,
  todos,
  commands,
  token_count,
  context_window,
}: StateSnapshot): SessionUpdate[] => [
  { sessionUpdate: "current_mode_update", currentModeId: mode },
  {
    sessionUpdate: "available_commands_update",
    availableCommands: commands.map(({ name, description }) => ({ name, description, input: { hint: "arguments" } })),
  },
  { sessionUpdate: "usage_update", used: Math.round(token_count), size: context_window },
  planOf(todos),
];
