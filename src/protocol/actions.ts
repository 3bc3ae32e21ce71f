import * as z from "zod";
import { DECISIONS, MODES } from "./permission";

export const Action = z.discriminatedUnion("type", [
  /** Starts a turn, or steers the one in flight. */
  z.object({ type: z.literal("Submit"), text: z.string().regex(/\S/, "a prompt cannot be empty") }),
  /** Takes back a queued prompt. */
  z.object({ type: z.literal("Withdraw"), id: z.string() }),
  z.object({ type: z.literal("Cancel") }),
  z.object({ type: z.literal("Approve"), id: z.string(), decision: z.enum(DECISIONS), reason: z.string().optional() }),
  z.object({ type: z.literal("SetMode"), mode: z.enum(MODES) }),
]);

export type Action = z.infer<typeof Action>;
