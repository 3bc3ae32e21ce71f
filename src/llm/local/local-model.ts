import { Failure } from "../../protocol/errors";
import type { Env } from "../../protocol/permission";

export type LocalPlace = { folder: string; env: Env; cwd: string };
export type LocalWork = { signal?: AbortSignal; onProgress?: (text: string) => void };
export type LocalPlan = { model: string; about: string; needs: { what: string; bytes: number }[] };
export type LocalEngine = { baseUrl: string; apiKey: string; window: number; release(): Promise<void> };

const absent = () => Promise.reject(new Failure("This build has no local engine. Choose another --provider."));

export const planLocalModel = (_name: string | undefined, _place: LocalPlace): Promise<LocalPlan> => absent();
export const installedLocalModels = (_place: LocalPlace): Promise<{ model: string; bytes: number }[]> => absent();
export const installLocal = (_plan: LocalPlan, _work: LocalWork): Promise<void> => absent();
export const useLocalEngine = (_plan: LocalPlan, _work: LocalWork): Promise<LocalEngine> => absent();
