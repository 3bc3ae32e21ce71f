import type { SessionInfo } from "../../protocol/log";
import type { App } from "../app";
import { confirm } from "../overlays/confirm";
import { openPicker } from "../overlays/picker";
import type { Command } from "./command";

export const newSession: Command = {
  name: "new",
  aliases: ["clear"],
  description: "Start a new session",
  run: (app) => open(app),
};

export const resume: Command = {
  name: "resume",
  description: "Go back to an earlier session",
  run(app, argument) {
    if (argument !== "") return open(app, argument);
    const isHere = (session: SessionInfo) => Number(session.cwd === app.snapshot.cwd);
    return openPicker(app, {
      title: "Resume a session",
      async items() {
        const sessions = await app.port.query({ type: "sessions" });
        return sessions.filter((session) => session.message_count > 0).sort((a, b) => isHere(b) - isHere(a));
      },
      row: (session) => ({
        label: session.title || "Untitled",
        detail: `${age(session.updated_at)} · ${isHere(session) ? "this folder" : folderName(session.cwd)}`,
        current: session.id === app.snapshot.session_id,
      }),
      empty: "There are no earlier sessions",
      choose: ({ id }) => (id === app.snapshot.session_id ? undefined : open(app, id)),
    });
  },
};

async function open(app: App, id?: string) {
  const question = { title: "Leave this session?", message: "A turn is still running here.", verb: "leave" };
  if (app.snapshot.turn_in_flight && !(await confirm(app, question))) return;
  app.port.send({ type: "Open", cwd: app.snapshot.cwd, ...(id && { session_id: id }) });
}

/** The end of a path says the most about it. */
const folderName = (path: string) => path.split("/").slice(-2).join("/");

function age(then: number) {
  const minutes = Math.floor((Date.now() - then) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes}m ago`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)}h ago` : `${Math.floor(minutes / (24 * 60))}d ago`;
}
