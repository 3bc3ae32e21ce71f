import type { PermissionOption } from "@agentclientprotocol/sdk";
import type { Approval, Decision } from "../protocol/permission";

type Option = PermissionOption & { optionId: Decision };

/** "Always" is offered only where it would add a rule, and names that rule. */
export function permissionOptions({ rules }: Approval): Option[] {
  const options: Option[] = [
    { optionId: "once", kind: "allow_once", name: "Allow once" },
    { optionId: "always", kind: "allow_always", name: `Always allow ${rules.join(", ")}` },
    { optionId: "deny", kind: "reject_once", name: "Deny" },
  ];
  return options.filter(({ optionId }) => optionId !== "always" || rules.length > 0);
}
