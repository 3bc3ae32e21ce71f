import { startModel } from "./model-server";
import { afterTest } from "./temp";

/** A scripted model behind further endpoints. `routes` maps a path to its answer, or to a function of the request's body. */
export function startServer(routes, models = [{ id: "listed" }]) {
  const model = startModel({ models });
  const paths = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const path = new URL(request.url).pathname;
      const body = request.method === "POST" ? await request.text() : undefined;
      paths.push(path);
      const route = routes[path];
      if (route) return Response.json(typeof route === "function" ? await route(body && JSON.parse(body)) : route);
      return fetch(new URL(path, model.url), { method: request.method, body });
    },
  });
  afterTest(() => server.stop(true));
  return { ...model, paths, url: `http://127.0.0.1:${server.port}` };
}

export const startLlama = (n_ctx) =>
  startServer({ "/props": { default_generation_settings: { n_ctx } }, "/api/tags": { models: [] } }, [
    { id: "coder.gguf" },
  ]);

/** `models` maps a name to its capabilities. Whatever it loads gets a window of 24,000. */
export function startOllama(models, loaded = [], routes = {}) {
  return startServer({
    "/api/tags": { models: Object.keys(models).map((name) => ({ name })) },
    "/api/ps": () => ({ models: loaded.map((name) => ({ name, context_length: 24_000 })) }),
    "/api/show": ({ model }) => ({ capabilities: models[model], model_info: { "qwen3.context_length": 262_144 } }),
    "/api/generate": ({ model }) => ({ done: loaded.push(model) > 0 }),
    ...routes,
  });
}
