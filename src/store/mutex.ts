import { Database } from "bun:sqlite";
import { codeOf, Failure } from "../protocol/errors";
import { type DataFolder, storageFailure } from "./data-folder";

const PATIENCE_MS = 10_000;

/**
 * Runs a short, synchronous `work` while no other process does. SQLite is here only for its kernel file lock, which
 * cannot outlive a process that is killed.
 */
export function exclusively<T>(data: DataFolder, work: () => T): T {
  data.ensure();
  const path = data.path(".mutex");
  let db: Database | undefined;
  try {
    db = new Database(path);
    db.run(`pragma busy_timeout = ${PATIENCE_MS}; pragma journal_mode = off; begin exclusive`);
  } catch (error) {
    db?.close();
    if (codeOf(error) !== "SQLITE_BUSY") throw storageFailure(path, error);
    throw new Failure(`Another zesdex process is stuck holding ${path}. Resume or end it, then try again.`);
  }
  try {
    return work();
  } finally {
    db.close();
  }
}
