import { codeOf } from "../base/errors.js";
import { DAY, HOUR } from "../base/units.js";
import { clockWentBack, restartSamples } from "./clock.js";
import type { Database } from "./database.js";
import { expireNodeStates } from "./node-states.js";
import { OomKills } from "./oom-kills.js";
import { accumulate, pack, RECORD_BYTES, type SampleRow, unpack, type Usage } from "./packing.js";
import { forEachPeak, packPeaks, type Peak, widen } from "./peak-packing.js";
import { ROLLUP_PERIOD } from "./samples.js";
import { expireStarts } from "./task-starts.js";
import { TraceStore } from "./traces.js";

/** Milliseconds to keep each kind of row. Counted spans are kept as long as means, unless `spans` says otherwise. */
export type Retention = { samples: number; rollups: number; history: number; spans?: number };

/** One node's samples of a period, each weighted by its seconds. */
class NodeTotals {
  private seconds = 0;
  private readonly node = { cpu: { total: 0, seconds: 0 }, memory: { total: 0, seconds: 0 } };
  private readonly tasks = new Map<number, Usage>();

  add(row: SampleRow): void {
    this.seconds += row.seconds;
    for (const [series, usage] of unpack(row.tasks)) accumulate(this.tasks, series, usage, row.seconds);
    for (const column of ["cpu", "memory"] as const) {
      if (row[column] === null) continue;
      this.node[column].total += row[column] * row.seconds;
      this.node[column].seconds += row.seconds;
    }
  }

  /** A task that ran for part of the period counts for that part, so that a slot's shares on two nodes add up. */
  mean(): Omit<SampleRow, "at" | "node_id"> {
    const usages = new Map<number, Usage>();
    for (const [series, total] of this.tasks) accumulate(usages, series, total, 1 / this.seconds);
    const nodeMean = (column: "cpu" | "memory"): number | null => {
      const { total, seconds } = this.node[column];
      return seconds > 0 ? total / seconds : null;
    };
    return { seconds: this.seconds, cpu: nodeMean("cpu"), memory: nodeMean("memory"), tasks: pack(usages) };
  }
}

/** What is stored already takes part, since a late sample may come when the others of its period are deleted. */
function rollUpPeaks(database: Database, end: number): void {
  const rows = database.prepare<{ end: number }, [string, Buffer]>(
    `SELECT node_id, tasks, 0 AS turn FROM rollup_peaks WHERE at = @end UNION ALL
     SELECT node_id, tasks, at FROM sample_peaks WHERE at > @end - ${ROLLUP_PERIOD} AND at <= @end ORDER BY turn`,
  );
  const nodes = new Map<string, Map<number, Peak>>();
  for (const [nodeId, tasks] of rows.raw().iterate({ end })) {
    const peaks = nodes.get(nodeId) ?? nodes.set(nodeId, new Map()).get(nodeId)!;
    forEachPeak(tasks, (series, most, least, cpu, age) => widen(peaks, series, { most, least, cpu, age }));
  }
  const save = database.prepare("INSERT OR REPLACE INTO rollup_peaks VALUES (?, ?, ?)");
  for (const [nodeId, peaks] of nodes) save.run(end, nodeId, packPeaks(peaks));
}

/** Rolls up every finished period that has new samples, a late backlog's included. */
function rollUp(database: Database, now: number): void {
  const samples = database.prepare<[number, number], SampleRow>("SELECT * FROM samples WHERE at > ? AND at <= ?");
  const save = database.prepare(
    `INSERT INTO rollups VALUES (@at, @node_id, @seconds, @cpu, @memory, @tasks)
     ON CONFLICT DO UPDATE SET seconds = @seconds, cpu = @cpu, memory = @memory, tasks = @tasks
     WHERE @seconds > seconds`,
  );
  const rollUpPeriod = database.transaction((end: number) => {
    // A large swarm's period has tens of thousands of rows, so they are added up as they are read.
    const nodes = new Map<string, NodeTotals>();
    for (const row of samples.iterate(end - ROLLUP_PERIOD, end)) {
      if (!nodes.has(row.node_id)) nodes.set(row.node_id, new NodeTotals());
      nodes.get(row.node_id)!.add(row);
    }
    for (const [id, totals] of nodes) save.run({ at: end, node_id: id, ...totals.mean() });
    rollUpPeaks(database, end);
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

/** The time from which history's age is counted. It follows a leap forward only after an hour of use. */
function trustedNow(database: Database, now: number): number {
  const statement = database.prepare<number[], number>(
    "SELECT DISTINCT at FROM rollups WHERE at <= ? ORDER BY at DESC LIMIT 1 OFFSET ?",
  );
  const settled = statement.pluck().get(now, HOUR / ROLLUP_PERIOD - 1);
  if (settled === undefined) return now;
  // Where agents no longer report, what commands wrote over an hour ago shows that time has really passed.
  const written = database.prepare<[{ before: number }], number | null>(
    `SELECT max(at) FROM (SELECT created_at AS at FROM plans UNION ALL SELECT at FROM moves) WHERE at <= @before`,
  );
  return Math.min(now, Math.max(settled, written.pluck().get({ before: now - HOUR }) ?? 0) + HOUR);
}

function expire(database: Database, retention: Retention, now: number): void {
  if (clockWentBack(database, now)) restartSamples(database, now);
  const remove = (statement: string, before: number): unknown => database.prepare(statement).run(before);
  // The period in progress is not rolled up yet.
  remove("DELETE FROM samples WHERE at <= ?", now - retention.samples - ROLLUP_PERIOD);
  remove("DELETE FROM sample_peaks WHERE at <= ?", now - retention.samples - ROLLUP_PERIOD);
  remove("DELETE FROM waits WHERE kept_until <= ?", now);
  remove("DELETE FROM flows WHERE at <= ?", now - retention.samples);
  const trusted = trustedNow(database, now);
  remove("DELETE FROM rollups WHERE at <= ?", trusted - retention.rollups);
  remove("DELETE FROM rollup_peaks WHERE at <= ?", trusted - retention.rollups);
  // An agent tells of each running task once an hour.
  expireStarts(database, trusted - Math.max(retention.rollups, 2 * HOUR));
  remove("DELETE FROM disk_use WHERE at <= ?", trusted - retention.rollups);
  new OomKills(database).expire(trusted - Math.max(retention.history, retention.rollups));
  remove("DELETE FROM nodes WHERE reported_at <= ?", trusted - retention.rollups);
  remove("DELETE FROM moves WHERE at <= ?", trusted - retention.history);
  remove("DELETE FROM plans WHERE created_at <= ?", trusted - retention.history);
  remove("DELETE FROM plans WHERE created_at <= ? AND author = 'daemon' AND status = 'proposed'", now - DAY);
  remove("DELETE FROM events WHERE at <= ?", now - retention.history);
  expireNodeStates(database, now, trusted - retention.rollups);
}

/** Deletes the series that no row mentions. It may read every row. */
function dropUnusedSeries(database: Database): void {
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

/** Rolls samples up, and deletes from every table what is past its retention. It remembers nothing between calls. */
export function prune(database: Database, retention: Retention, now: number): void {
  const oldestDay = database.prepare<[], number | null>(`SELECT min(at) / ${DAY} FROM rollups`).pluck();
  rollUp(database, now);
  const before = oldestDay.get();
  expire(database, retention, now);
  // A series falls out of use as its last mean is deleted. Looking costs much, so it is done once for each day of means.
  if (before === null || oldestDay.get() !== before) dropUnusedSeries(database);
  new TraceStore(database).tidy(retention.spans ?? retention.rollups, now);
}
