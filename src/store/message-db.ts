import { isMessage, type SessionInfo } from "../protocol/log";
import type { Message } from "../protocol/message";
import type { DataFolder } from "./data-folder";
import { withDerivedDb } from "./derived-db";
import { type LogPosition, LogReader } from "./log-reader";
import { logPath } from "./session-info";

const SCHEMA = `
  create table if not exists messages (
    id integer primary key, session_id text not null, role text not null, content text not null,
    timestamp integer not null, tokens integer not null);
  create table if not exists sessions (id text primary key, metadata text not null, created_at integer not null);
  create table if not exists log_position (offset integer not null, lastId integer not null);`;

/** Copies what is new in a session's log into its `messages.db`. */
export function updateMessageDb(data: DataFolder, info: SessionInfo, count: (message: Message) => number) {
  withDerivedDb(data.session(info.id, "messages.db"), `begin immediate; ${SCHEMA}`, (db) => {
    const insert = db.query("insert or replace into messages values (?, ?, ?, ?, ?, ?)");
    const copyFrom = (position?: LogPosition) => {
      const reader = new LogReader(logPath(data, info.id), position);
      for (const entry of reader.entries()) {
        if (isMessage(entry)) insert.run(entry.id, info.id, entry.role, entry.content, entry.at, count(entry));
      }
      return reader.position;
    };

    let position = copyFrom(db.query<LogPosition, []>("select * from log_position").get() ?? undefined);
    if (db.query("select count(*) from messages").values()[0]?.[0] !== info.message_count) {
      db.run("delete from messages");
      position = copyFrom();
    }
    db.run("delete from log_position; delete from sessions");
    db.run("insert into log_position values (?, ?)", [position.offset, position.lastId]);
    db.run("insert into sessions values (?, ?, ?)", [info.id, JSON.stringify(info), info.created_at]);
    db.run("commit");
  });
}
