import type { OomKillReport } from "../protocol/report.js";
import type { Database } from "./database.js";

/** The kernel killed a process of a task for want of memory. */
export type OomKill = {
  /** Rises with each kill that this manager stores, and is never used again. Other managers number them otherwise. */
  id: number;
  /** The same on every manager. */
  key: string;
  at: number;
  nodeId: string;
  /** The service's name. */
  service: string;
  /** 0 for a task of a global service. */
  slot: number;
  taskId: string;
  /** `limit`: the task met its own limit. `node`: the node ran out. */
  cause: OomKillReport["cause"];
  /** In bytes. Absent for a task without one. */
  limit?: number;
  /** False if the task lived on, since the process was not its main one. */
  ended: boolean;
  /** The seconds for which the task had run. */
  age?: number;
};

export type NewOomKill = Omit<OomKill, "id">;

/** Past this, the oldest are deleted. */
export const MOST_OOM_KILLS = 200_000;

type Row = Omit<OomKill, "limit" | "ended" | "age"> & { limit: number | null; ended: number; age: number | null };

const COLUMNS = `id, key, at, node_id AS nodeId, service, slot, task_id AS taskId, cause, memory_limit AS "limit", ended, age`;

export class OomKills {
  constructor(private readonly database: Database) {}

  /** One that is already stored is passed over. */
  add({ limit, ended, age, ...kill }: NewOomKill): void {
    this.database
      .prepare(
        `INSERT OR IGNORE INTO oom_kills (at, node_id, key, service, slot, task_id, cause, memory_limit, ended, age)
         VALUES (@at, @nodeId, @key, @service, @slot, @taskId, @cause, @limit, @ended, @age)`,
      )
      .run({ ...kill, limit: limit ?? null, ended: Number(ended), age: age ?? null });
  }

  /** Those stored after the one with this id, in the order of their ids. 0 gives them from the first. */
  after(id: number, most = 1000): OomKill[] {
    return this.read("WHERE id > ? ORDER BY id LIMIT ?", id, most);
  }

  /** Oldest first. */
  between(from: number, to: number): OomKill[] {
    return this.read("WHERE at > ? AND at <= ? ORDER BY at, id", from, to);
  }

  /** 0 if none is stored. */
  lastId(): number {
    return this.database.prepare<[], number | null>("SELECT max(id) FROM oom_kills").pluck().get() ?? 0;
  }

  expire(before: number): void {
    this.database.prepare("DELETE FROM oom_kills WHERE at <= ?").run(before);
    this.database.prepare("DELETE FROM oom_kills WHERE id <= ?").run(this.lastId() - MOST_OOM_KILLS);
  }

  private read(clause: string, ...values: number[]): OomKill[] {
    return this.database
      .prepare<number[], Row>(`SELECT ${COLUMNS} FROM oom_kills ${clause}`)
      .all(...values)
      .map(({ limit, ended, age, ...kill }) => ({
        ...kill,
        ended: ended === 1,
        ...(limit === null ? {} : { limit }),
        ...(age === null ? {} : { age }),
      }));
  }
}
