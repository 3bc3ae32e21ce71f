import { configuredProvider, isUndecided, noKeyMessage, placeOf, type Sources } from "../../engine/model-choice";
import { placesToLook } from "../../llm/discovery";
import type { Endpoint } from "../../llm/endpoint";
import { Rejection } from "../../llm/failure";
import { isForChat, isNamed } from "../../llm/local-server";
import { checkKey, listModels } from "../../llm/models";
import { proxyFor } from "../../llm/network";
import { messageOf } from "../../protocol/errors";
import { LOCAL } from "../../protocol/model";
import { type Finding, fromMessage, ok, problem, warning } from "./finding";

/** Asks the configured server for its list of models, which is free. No other server is asked or looked for. */
export async function checkModel(sources: Sources): Promise<Record<string, Finding>> {
  const provider = sources.flags.provider?.toLowerCase() ?? configuredProvider(sources);
  if (provider === LOCAL) return { model: ok("runs on this machine, and needs no key; it was not started") };
  const { named = "", endpointFor } = placeOf(provider, sources);
  const endpoint = endpointFor(named);
  if (!endpoint) {
    const [detail = "", ...ways] = noKeyMessage(provider).split("\n");
    const mayFindServer = isUndecided(sources) && placesToLook(sources.env).length > 0;
    return { key: (mayFindServer ? warning : problem)(detail, ways.join("\n")) };
  }
  const { apiKey, keyVariable } = endpoint;
  const origin = keyVariable && sources.env[keyVariable]?.trim() ? `from ${keyVariable}` : "saved by /login";
  return { key: ok(apiKey ? origin : "none is sent"), ...(await checkServer(endpoint)) };
}

async function checkServer(endpoint: Endpoint): Promise<Record<string, Finding>> {
  const url = new URL(endpoint.baseUrl);
  try {
    const proxy = await proxyFor(url, endpoint.env);
    const listIsPublic = endpoint.atVendor && endpoint.quirks.keyCheckPath;
    const [models] = await Promise.all([listModels(endpoint), listIsPublic && checkKey(endpoint)]);
    return {
      server: ok(`${endpoint.provider} at ${url.origin}${url.pathname}${proxy ? `, through ${proxy.host}` : ""}`),
      model: checkName(
        endpoint.model,
        models.map(({ id }) => id.replace(/^models\//, "")),
      ),
    };
  } catch (error) {
    // A gateway or a restricted key may refuse the list, and still answer a prompt.
    const onlyTheList =
      error instanceof Rejection && endpoint.model && [403, 404, 405, 429, 501].includes(error.complaint.status);
    return { server: fromMessage(onlyTheList ? "warning" : "problem", messageOf(error), "Check --base-url.") };
  }
}

function checkName(named: string, listed: string[]) {
  const found = listed.find((id) => (named ? isNamed(id, named) : isForChat(id)));
  if (found) return ok(found);
  if (!named) return problem("The server offers no chat model.", "Load one there, or name one with -m.");
  return warning(
    `The server does not list ${named}.`,
    "Unless it is an alias, choose one from `zesdex models` with -m.",
  );
}
