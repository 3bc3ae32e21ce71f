import * as z from "zod";
import { type CommandResult, runCommand } from "../workspace/run-command";
import { defineTool, type ToolOutcome } from "./tool";

const DEFAULT_SECONDS = 120;
const MAX_SECONDS = 3600;

export const bashTool = defineTool({
  name: "bash",
  description:
    "Run a bash command. Each call starts afresh in the workspace root, with no terminal or input. " +
    "Returns stdout and stderr; long output keeps its start and end. " +
    "To read, search or change files, prefer the file tools.",
  schema: z.object({
    command: z.string().min(1),
    timeout: z.number().positive().optional().describe(`Seconds, default ${DEFAULT_SECONDS}`),
    background: z.boolean().optional().describe("For servers and watchers: returns a job id at once"),
  }),
  subject: ({ command }) => command,
  access: ({ command }) => ({ kind: "command", command }),

  async run({ command, timeout = DEFAULT_SECONDS, background }, { workspace, spillPath, signal, onOutput }) {
    const launch = { command, cwd: workspace.root, env: workspace.env };
    if (background) {
      const { id } = workspace.jobs.start(launch, spillPath);
      return { content: `Started job ${id}. Use the job tool to read its output or end it.` };
    }
    const seconds = Math.min(timeout, MAX_SECONDS);
    const request = { ...launch, timeoutMs: seconds * 1000, signal, spillPath, onOutput };
    return outcomeOf(await runCommand(workspace.jobs, request), seconds);
  },
});

function outcomeOf(result: CommandResult, seconds: number): ToolOutcome {
  const output = result.output.trimEnd();
  const failed = (note: string) => ({ content: output ? `${output}\n[${note}]` : `[${note}]`, is_error: true });
  switch (result.status) {
    case "aborted":
      return failed("Cancelled: the command was ended before it finished.");
    case "timeout":
      return failed(`Timed out after ${seconds} s and was ended. Raise timeout, or set background.`);
    case "exited": {
      const details = { exit_code: result.code };
      if (result.code === 0) return { content: output || "[No output]", details };
      return { ...failed(`Exit code ${result.code}`), details };
    }
  }
}
