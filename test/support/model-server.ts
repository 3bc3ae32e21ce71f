import { serveModel } from "./scripted-model";
import { afterTest } from "./temp";

export { call, say } from "./scripted-model";

/** A scripted model server that lasts for one test. */
export function startModel(options?: Parameters<typeof serveModel>[0]) {
  const model = serveModel(options);
  afterTest(model.stop);
  return model;
}
