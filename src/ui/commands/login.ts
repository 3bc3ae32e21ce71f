import type { ProviderOffer } from "../../protocol/queries";
import type { App } from "../app";
import { openInput } from "../overlays/input";
import { openPicker } from "../overlays/picker";
import type { Command } from "./command";

export const login: Command = { name: "login", description: "Choose a provider and give its key", run: openLogin };

export function openLogin(app: App) {
  return openPicker(app, {
    title: app.snapshot.needs_login ? "Welcome. Choose a provider" : "Choose a provider",
    items: () => app.port.query({ type: "providers" }),
    row: (offer) => ({
      label: offer.label,
      detail: offer.key_variable ? (offer.has_key ? "has a key" : "needs a key") : "local, needs no key",
      current: offer.id === app.snapshot.provider && !app.snapshot.needs_login,
    }),
    choose(offer) {
      if (offer.key_variable) return askForKey(app, offer);
      app.toast(`Looking for ${offer.label}…`);
      return connect(app, offer);
    },
  });
}

/** Asks for a key in place of sending a prompt that would fail. Commands need no key. */
export function heldForLogin(app: App, text: string) {
  const held = app.snapshot.needs_login && !/^(?:!|\/[\w:-]+(?:\s|$))/.test(text);
  if (held && !app.overlays.root.visible) void openLogin(app);
  return held;
}

const askForKey = (app: App, offer: ProviderOffer) =>
  openInput(app, {
    title: `${offer.label} key`,
    placeholder: offer.has_key ? "Paste a new key, or Enter to keep it" : "Paste your API key",
    optional: offer.has_key,
    message: `It is checked, then saved in a file that only you can read. You can also set ${offer.key_variable}.`,
    masked: true,
    busy: "Checking the key…",
    submit: (key) => connect(app, offer, key),
  });

async function connect(app: App, { id, label }: ProviderOffer, key?: string) {
  const { model } = await app.port.query({ type: "login", provider: id, ...(key && { key }) });
  app.toast(`Connected to ${label}, using ${model}`);
}
