/** Only a `problem` stops the agent from working. */
export type Finding = { status: "ok"; detail: string } | { status: "warning" | "problem"; detail: string; fix: string };

export const ok = (detail: string): Finding => ({ status: "ok", detail });
export const warning = (detail: string, fix: string): Finding => ({ status: "warning", detail, fix });
export const problem = (detail: string, fix: string): Finding => ({ status: "problem", detail, fix });

/** The message of a failure is its cause, then its way out. */
export function fromMessage(status: "warning" | "problem", message: string, otherwise: string): Finding {
  const [, detail = message, fix = otherwise] = /^(.*[.!?…])\s+([A-Z].*)$/s.exec(message) ?? [];
  return { status, detail, fix };
}
