import type { Action } from "../protocol/actions";
import { Failure, messageOf } from "../protocol/errors";
import type { Port, Unsubscribe } from "../protocol/port";
import type { SessionOptions } from "../protocol/session-options";
import { Broadcast } from "./broadcast";
import type { Session } from "./session";

/** Where a port gets its sessions. `leave` is called once for each `enter` that succeeded. */
export type SessionSource = {
  enter(options: SessionOptions): Promise<Session>;
  leave(session: Session): Promise<void>;
};

/** One front end's port. It shows one session at a time, and `Open` changes which. */
export class SessionPort implements Port {
  private readonly broadcast = new Broadcast(() => this.session.snapshot());
  private unwatch: Unsubscribe;
  /** What is sent while another session is opening is meant for that one. */
  private opening?: Promise<void>;

  readonly subscribe = this.broadcast.subscribe;

  static async open(source: SessionSource, options: SessionOptions) {
    return new SessionPort(source, options, await source.enter(options));
  }

  private constructor(
    private readonly source: SessionSource,
    private readonly options: SessionOptions,
    public session: Session,
  ) {
    this.unwatch = session.watch(this.broadcast);
  }

  /** The notes from opening go to the first listener, because nobody could listen yet. */
  readonly events: Port["events"] = (listener) => {
    for (const event of this.session.openingNotes.splice(0)) listener(event);
    return this.broadcast.events(listener);
  };

  send(action: Action) {
    if (action.type !== "Open" && !this.opening) return this.session.send(action);
    const opening = (this.opening ?? Promise.resolve())
      .then(() => (action.type === "Open" ? this.show(action) : this.session.send(action)))
      .catch((error) => this.session.around.toast(messageOf(error)))
      .then(() => {
        if (this.opening === opening) this.opening = undefined;
      });
    this.opening = opening;
  }

  readonly query: Port["query"] = async (request) => {
    await this.opening;
    return this.session.query(request).catch((error) => Promise.reject(new Failure(messageOf(error))));
  };

  async close() {
    await this.opening;
    this.unwatch();
    this.broadcast.close();
    await this.source.leave(this.session);
  }

  private async show(asked: SessionOptions) {
    const left = this.session;
    if (asked.session_id && left.id.startsWith(asked.session_id)) return;
    const { env, max_steps } = this.options;
    const { mode, model } = left.around;
    const isNew = asked.session_id === undefined && !asked.continue;
    // The next session reads the settings, so what was changed in this one must be there.
    await left.preferences.save();
    this.session = await this.source.enter({
      env,
      max_steps,
      mode: mode(),
      ...(isNew && !asked.provider && model.chosen.choice),
      ...asked,
    });
    this.unwatch();
    this.unwatch = this.session.watch(this.broadcast);
    this.broadcast.changed();
    await this.source.leave(left);
  }
}
