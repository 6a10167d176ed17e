import { DAY, HOUR } from "../base/units.js";
import type { Database } from "./database.js";

/**
 * `topic` is `limits`, `recovery`, a kind of action, or something that happened in the swarm, and `kind` says how it
 * went. `subject` is a service or a node.
 */
export type Event = {
  at: number;
  topic: string;
  kind: string;
  subject?: string;
  message: string;
  /** For a run of like events, of which this is the first: how many there were, and when the last was. */
  count?: number;
  until?: number;
  taskId?: string;
  /** The services that an event of a node touched, or that slowed its subject. */
  services?: string[];
  /** What would cure it, as the swarm then was. */
  command?: string;
};
export type NewEvent = Omit<Event, "at" | "count" | "until"> & { at?: number };
export type NumberedEvent = Event & { id: number; unattended: boolean };

type Row = Pick<Event, "at" | "topic" | "kind" | "message"> & {
  id: number;
  subject: string | null;
  count: number;
  until: number | null;
  task_id: string | null;
  services: string | null;
  command: string | null;
  unattended: number;
};

/** A replica that crashes every few seconds would otherwise leave a million rows in three months. */
export const MOST_ROWS_A_DAY = 200;

function eventOf({ at, topic, kind, subject, message, count, until, task_id: taskId, services, command }: Row): Event {
  return {
    at,
    topic,
    kind,
    ...(subject !== null && { subject }),
    message,
    ...(until !== null && { count, until }),
    ...(taskId !== null && { taskId }),
    ...(services !== null && { services: JSON.parse(services) as string[] }),
    ...(command !== null && { command }),
  };
}

/** All that happened in the swarm and all that swarmopt did, but for the moves of plans, which are kept with those. */
export class Events {
  /** Set by a process that nobody watches, so that what it does is told. */
  unattended = false;

  constructor(private readonly database: Database) {}

  add({ at = Date.now(), topic, kind, subject, message, taskId, services, command }: NewEvent): void {
    this.database
      .prepare(
        `INSERT INTO events (at, topic, kind, subject, message, task_id, services, command, unattended)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      )
      .run(
        Math.round(at),
        topic,
        kind,
        subject ?? null,
        message,
        taskId ?? null,
        services ? JSON.stringify(services) : null,
        command ?? null,
        Number(this.unattended),
      );
  }

  /** Adds to the count of the latest like event, if that lies within `gap` by its first or its last time. */
  private extend({ at, topic, kind, subject }: Event, by: "first" | "last", gap: number): boolean {
    const statement = this.database.prepare(
      `UPDATE events SET count = count + 1, until = max(coalesce(until, at), @at)
       WHERE id = (SELECT id FROM events WHERE subject = @subject AND topic = @topic AND kind = @kind ORDER BY at DESC LIMIT 1)
       AND ${by === "first" ? "at" : "coalesce(until, at)"} > @at - @gap`,
    );
    return statement.run({ at: Math.round(at), topic, kind, subject, gap }).changes > 0;
  }

  /** One row stands for like events for as long as they keep coming. */
  addToRun(event: Event): void {
    if (!this.extend(event, "last", HOUR)) this.add(event);
  }

  /** Past MOST_ROWS_A_DAY of one topic and subject, a row stands for an hour of them. */
  addBounded(event: Event): void {
    const rows = this.database
      .prepare<[string | undefined, string, number], number>(
        "SELECT count(*) FROM events WHERE subject = ? AND topic = ? AND at > ?",
      )
      .pluck()
      .get(event.subject, event.topic, event.at - DAY)!;
    if (rows < MOST_ROWS_A_DAY || !this.extend(event, "first", HOUR)) this.add(event);
  }

  /** Takes back what was recorded of a task's end, once the cause is known. */
  removeCrash(service: string, taskId: string): void {
    this.database
      .prepare("DELETE FROM events WHERE subject = ? AND topic = 'crash' AND task_id = ? AND count = 1")
      .run(service, taskId);
  }

  private rows(clause: string, ...values: unknown[]): Row[] {
    return this.database.prepare<unknown[], Row>(`SELECT * FROM events ${clause}`).all(...values);
  }

  /** Newest first. */
  latest(most: number, topic?: string): Event[] {
    return this.rows("WHERE topic = coalesce(?, topic) ORDER BY id DESC LIMIT ?", topic ?? null, most).map(eventOf);
  }

  /** Oldest first, with the runs that reach past `from`. */
  since(from: number): Event[] {
    return this.rows("WHERE coalesce(until, at) >= ? ORDER BY at, id", from).map(eventOf);
  }

  /** Those added after the one with this id, in that order. */
  after(id: number, most: number): NumberedEvent[] {
    return this.rows("WHERE id > ? ORDER BY id LIMIT ?", id, most).map((row) => ({
      ...eventOf(row),
      id: row.id,
      unattended: row.unattended === 1,
    }));
  }

  subjects(): string[] {
    return this.database
      .prepare<[], string>("SELECT DISTINCT subject FROM events WHERE subject NOT NULL")
      .pluck()
      .all();
  }
}
