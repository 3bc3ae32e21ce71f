import type { Mode } from "../protocol/permission";
import { resolvePath } from "../workspace/paths";
import { judgeRead, judgeWrite } from "./path-permission";
import { Rules } from "./rule";
import type { Access } from "./tool";
import { ALLOW, ask, denyByRule, type Grounds, type Verdict } from "./verdict";

export { ruleError } from "./rule";
export type { Verdict } from "./verdict";

export type Policy = {
  mode: Mode;
  /** The workspace, with its links resolved. */
  root: string;
  /** What `~` means in rules and commands. */
  home?: string;
  allow: string[];
  deny: string[];
  /** Further folders that may be read without asking, such as that of spilled output. */
  readable: string[];
};

/** Whether a call may run, by the mode and the user's rules. Throws a `Failure` for a path that cannot be resolved. */
export async function judge({ tool, access }: { tool: string; access: Access }, policy: Policy): Promise<Verdict> {
  const grounds = groundsOf(policy);
  const denial = grounds.deny.forTool(tool);
  if (denial) return denyByRule(denial);
  const toolAllowed = grounds.allow.forTool(tool) !== undefined;

  switch (access.kind) {
    case "none":
      return ALLOW;
    case "read":
      return judgeRead(access.path, grounds, toolAllowed);
    case "write":
      return judgeWrite(access.path, grounds, toolAllowed);
    case "network":
      return judgeUrl(new URL(access.url), grounds, toolAllowed);
    case "command": {
      if (policy.mode === "full" && policy.deny.length === 0) return ALLOW;
      const { judgeCommand } = await import("./command-permission");
      return judgeCommand(access.command, grounds, toolAllowed);
    }
  }
}

function groundsOf({ mode, root, home, allow, deny, readable }: Policy): Grounds {
  const place = { root, env: { HOME: home } };
  return {
    mode,
    place,
    allow: new Rules(allow, "allow", place),
    deny: new Rules(deny, "deny", place),
    readable: readable.map((folder) => resolvePath(place, folder)),
  };
}

function judgeUrl(url: URL, { mode, allow, deny }: Grounds, toolAllowed: boolean): Verdict {
  const denial = deny.forUrl(url);
  if (denial) return denyByRule(denial);
  if (mode === "full" || toolAllowed || allow.forUrl(url)) return ALLOW;
  return ask(`This contacts ${url.host}.`, ...(url.host.includes("*") ? [] : [`fetch(${url.host})`]));
}
