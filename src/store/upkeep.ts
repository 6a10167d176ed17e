import { groupBy, sum } from "../base/collections.js";
import { codeOf } from "../base/errors.js";
import { DAY, HOUR } from "../base/units.js";
import { clockWentBack, restartSamples } from "./clock.js";
import type { Database } from "./database.js";
import { accumulate, pack, RECORD_BYTES, type SampleRow, unpack, type Usage } from "./packing.js";
import { ROLLUP_PERIOD } from "./samples.js";

/** Milliseconds to keep each kind of row. */
export type Retention = { samples: number; rollups: number; history: number };

/** A task that ran for part of the period counts for that part, so that a slot's shares on two nodes add up. */
function meanOf(rows: SampleRow[], at: number): SampleRow {
  const seconds = sum(rows.map((row) => row.seconds));
  const usages = new Map<number, Usage>();
  for (const row of rows)
    for (const [series, usage] of unpack(row.tasks)) accumulate(usages, series, usage, row.seconds / seconds);
  const nodeMean = (column: "cpu" | "memory"): number | null => {
    const known = rows.filter((row) => row[column] !== null);
    if (known.length === 0) return null;
    return sum(known.map((row) => row[column]! * row.seconds)) / sum(known.map((row) => row.seconds));
  };
  return {
    at,
    node_id: rows[0]!.node_id,
    seconds,
    cpu: nodeMean("cpu"),
    memory: nodeMean("memory"),
    tasks: pack(usages),
  };
}

/** Rolls up every finished period that has new samples, a late backlog's included. */
export function rollUp(database: Database, now: number): void {
  const samples = database.prepare<[number, number], SampleRow>("SELECT * FROM samples WHERE at > ? AND at <= ?");
  const save = database.prepare(
    `INSERT INTO rollups VALUES (@at, @node_id, @seconds, @cpu, @memory, @tasks)
     ON CONFLICT DO UPDATE SET seconds = @seconds, cpu = @cpu, memory = @memory, tasks = @tasks
     WHERE @seconds > seconds`,
  );
  const rollUpPeriod = database.transaction((end: number) => {
    for (const rows of groupBy(samples.all(end - ROLLUP_PERIOD, end), (row) => row.node_id).values())
      save.run(meanOf(rows, end));
    database.prepare("DELETE FROM pending_rollups WHERE at = ?").run(end);
  });
  const ends = database.prepare<[number], number>("SELECT at FROM pending_rollups WHERE at <= ?").pluck().all(now);
  try {
    for (const end of ends) rollUpPeriod.immediate(end);
  } catch (error) {
    // On a full disk the periods stay pending, and `expire` must still get its turn to make room.
    if (codeOf(error) !== "SQLITE_FULL") throw error;
  }
}

/** The time from which history's age is counted. It follows a leap forward only after an hour of reports. */
function trustedNow(database: Database, now: number): number {
  const statement = database.prepare<number[], number>(
    "SELECT DISTINCT at FROM rollups WHERE at <= ? ORDER BY at DESC LIMIT 1 OFFSET ?",
  );
  const settled = statement.pluck().get(now, HOUR / ROLLUP_PERIOD - 1);
  return settled === undefined ? now : Math.min(now, settled + HOUR);
}

export function expire(database: Database, retention: Retention, now: number): void {
  if (clockWentBack(database, now)) restartSamples(database, now);
  const remove = (statement: string, before: number): unknown => database.prepare(statement).run(before);
  // The period in progress is not rolled up yet.
  remove("DELETE FROM samples WHERE at <= ?", now - retention.samples - ROLLUP_PERIOD);
  remove("DELETE FROM flows WHERE at <= ?", now - retention.samples);
  const trusted = trustedNow(database, now);
  remove("DELETE FROM rollups WHERE at <= ?", trusted - retention.rollups);
  remove("DELETE FROM nodes WHERE reported_at <= ?", trusted - retention.rollups);
  remove("DELETE FROM moves WHERE at <= ?", trusted - retention.history);
  remove("DELETE FROM plans WHERE created_at <= ?", trusted - retention.history);
  remove("DELETE FROM plans WHERE created_at <= ? AND author = 'daemon' AND status = 'proposed'", now - DAY);
}

/** Deletes the series that no row mentions. It reads every row, so it is for once a day. */
export function dropUnusedSeries(database: Database): void {
  const drop = database.transaction(() => {
    const unused = new Set(database.prepare<[], number>("SELECT id FROM series").pluck().all());
    const blobs = database.prepare<[], Buffer>("SELECT tasks FROM samples UNION ALL SELECT tasks FROM rollups").pluck();
    for (const tasks of blobs.iterate()) {
      for (let offset = 0; offset < tasks.length; offset += RECORD_BYTES) unused.delete(tasks.readUInt32LE(offset));
      if (unused.size === 0) break;
    }
    const remove = database.prepare("DELETE FROM series WHERE id = ?");
    for (const id of unused) remove.run(id);
  });
  drop.immediate();
}
