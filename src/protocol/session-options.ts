import * as z from "zod";
import { MODES } from "./permission";

/** Which session to open, and the flags that beat its settings. */
export const SessionOptions = z.object({
  cwd: z.string().startsWith("/", "must be an absolute path"),
  /** The whole id, or the start of one. */
  session_id: z.string().optional(),
  /** Opens this folder's latest session. */
  continue: z.boolean().optional(),
  env: z.record(z.string(), z.string().optional()).optional(),
  mode: z.enum(MODES).optional(),
  provider: z.string().optional(),
  model: z.string().optional(),
  base_url: z.string().optional(),
  max_steps: z.int().positive().optional(),
  /** Nobody can answer an approval, so a call that needs one is denied. */
  unattended: z.boolean().optional(),
});

export type SessionOptions = z.infer<typeof SessionOptions>;
