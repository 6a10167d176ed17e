import type { Database } from "./database.js";

/** What a watcher must remember from one process to the next, by name. */

export function readState<T>(database: Database, name: string): T | undefined {
  const text = database.prepare<[string], string>("SELECT state FROM states WHERE name = ?").pluck().get(name);
  return text === undefined ? undefined : (JSON.parse(text) as T);
}

/** Writes nothing if the state is as it was. */
export function saveState(database: Database, name: string, state: unknown): void {
  database
    .prepare(
      "INSERT INTO states VALUES (?, ?) ON CONFLICT DO UPDATE SET state = excluded.state WHERE state != excluded.state",
    )
    .run(name, JSON.stringify(state));
}
