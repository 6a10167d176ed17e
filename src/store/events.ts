import type { Database } from "./database.js";

/** `topic` is `limits`, `recovery` or a kind of action, and `kind` says how it went. `subject` is a service or a node. */
export type Event = { at: number; topic: string; kind: string; subject?: string; message: string };
export type NewEvent = Omit<Event, "at"> & { at?: number };

/** All that swarmopt did, but for the moves of plans, which are kept with those. */
export class Events {
  constructor(private readonly database: Database) {}

  add({ at = Date.now(), topic, kind, subject, message }: NewEvent): void {
    this.database
      .prepare("INSERT INTO events (at, topic, kind, subject, message) VALUES (?, ?, ?, ?, ?)")
      .run(at, topic, kind, subject ?? null, message);
  }

  /** Newest first. */
  latest(most: number, topic?: string): Event[] {
    return this.database
      .prepare<[string | null, number], Omit<Event, "subject"> & { subject: string | null }>(
        "SELECT at, topic, kind, subject, message FROM events WHERE topic = coalesce(?, topic) ORDER BY id DESC LIMIT ?",
      )
      .all(topic ?? null, most)
      .map(({ subject, ...event }) => (subject === null ? event : { ...event, subject }));
  }
}
