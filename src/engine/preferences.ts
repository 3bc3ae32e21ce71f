import { PRESETS } from "../llm/presets";
import type { Adjustment } from "../protocol/actions";
import { messageOf, UsageError } from "../protocol/errors";
import type { ModelChoice } from "../protocol/model";
import type { Env } from "../protocol/permission";
import type { Settings } from "../protocol/settings";
import { savedKeys, saveKey } from "../store/keys";
import { saveSettings } from "../store/settings";
import { chooseModel, configuredProvider, type Sources } from "./model-choice";
import { checkedSettings } from "./session-plan";
import type { Surroundings } from "./surroundings";

/** What the user changes while a session is open, and which of it is saved when they leave. */
export class Preferences {
  /** Settles once every adjustment so far has been made. A step waits for it. */
  settled: Promise<void> = Promise.resolve();
  private changes: Partial<Settings> = {};
  private env: Env;

  constructor(
    private readonly around: Surroundings,
    private readonly onReload: () => void,
  ) {
    this.env = around.workspace.env;
  }

  adjust(adjustment: Adjustment) {
    return this.inTurn(() => this.apply(adjustment));
  }

  /** The model that `flags` name, taking what they leave out from the present one where that makes sense. */
  choose(flags: Partial<ModelChoice>, overrides: Partial<Sources> = {}) {
    const { data, model } = this.around;
    const sources = { flags, logged: model.chosen.choice, env: this.env, settings: model.settings };
    return chooseModel({ ...sources, keys: savedKeys(data), ...overrides });
  }

  /** Changes the model as flags do: for this session only. */
  override(flags: Partial<ModelChoice>) {
    return this.inTurn(async () => {
      this.around.model.chosen = await this.choose(flags);
    });
  }

  /** Tries `key` with the provider; if it works, keeps it and changes to that provider. */
  async login(provider: string, key = "") {
    const { data } = this.around;
    const variable = key.trim() && PRESETS[provider]?.keyVariable;
    // A key that was just typed beats one in the environment, for this session.
    const env = variable ? { ...this.env, [variable]: undefined } : this.env;
    const chosen = await this.choose(
      { provider },
      { env, keys: { ...savedKeys(data), ...(variable && { [provider]: key }) } },
    );
    if (!chosen.endpoint) throw new UsageError("Paste the provider's API key.");
    await (await import("../llm/models")).checkKey(chosen.endpoint);
    if (variable) saveKey(data, provider, key.trim());
    this.env = env;
    await this.adjust({ type: "SetModel", provider, model: chosen.choice.model });
    return chosen.choice.model;
  }

  async save() {
    await this.settled;
    const { changes } = this;
    this.changes = {};
    await saveSettings(this.around.data, changes);
  }

  private inTurn(work: () => Promise<void>) {
    this.settled = this.settled.then(work).then(this.around.changed, (error) => this.around.toast(messageOf(error)));
    return this.settled;
  }

  private async apply(adjustment: Adjustment) {
    const { data, model } = this.around;
    switch (adjustment.type) {
      case "SetModel":
        return this.setModel(adjustment);
      case "SetEffort":
        return this.change({ effort: adjustment.effort });
      case "SetTheme":
        return this.change({ theme: adjustment.theme });
      case "SetMode":
        return adjustment.remember ? this.change({ mode: adjustment.mode }) : undefined;
      case "Reload":
        model.settings = { ...(await checkedSettings(data)), ...this.changes };
        model.chosen = await this.choose({});
        return this.onReload();
    }
  }

  private async setModel(flags: { provider?: string; model: string }) {
    const { data, model } = this.around;
    const chosen = await this.choose({ ...flags, model: flags.model.trim() });
    const { choice } = chosen;
    if (!chosen.endpoint && model.chosen.endpoint)
      throw new UsageError(`${choice.provider} has no key. Add one with /login.`);
    model.chosen = chosen;

    const { settings } = model;
    const sameProvider =
      choice.provider === configuredProvider({ flags: {}, env: this.env, settings, keys: savedKeys(data) });
    // An address from a flag is never saved, and one in the settings must not pass to another provider, with its key.
    if (choice.base_url || (!sameProvider && (settings.base_url || settings.api))) return;
    this.change(
      sameProvider && choice.provider === (settings.provider ?? "openai")
        ? { model: choice.model }
        : { provider: choice.provider, model: choice.model },
    );
  }

  private change(changes: Partial<Settings>) {
    Object.assign(this.changes, changes);
    this.around.model.settings = { ...this.around.model.settings, ...changes };
  }
}
