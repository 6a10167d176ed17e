import { codeOf, messageOf } from "../base/errors.js";
import { MINUTE } from "../base/units.js";
import { heldBackBy } from "../contention/held-back.js";
import type { Report, Sample } from "../protocol/report.js";
import { CLOCK_SLACK, restartSamples } from "./clock.js";
import { BUSY_MS, type Database, storeError } from "./database.js";
import { OomKills } from "./oom-kills.js";
import { accumulate, pack, type Usage } from "./packing.js";
import { packPeaks, type Peak, widen } from "./peak-packing.js";
import { noteRefused, noteStored } from "./refusals.js";
import { saveStarts } from "./task-starts.js";
import { saveWaits } from "./waits.js";

export const ROLLUP_PERIOD = 5 * MINUTE;

export const periodEnd = (at: number): number => Math.ceil(at / ROLLUP_PERIOD) * ROLLUP_PERIOD;

/** What a node last said of itself. */
export type NodeFacts = Omit<Report, "samples" | "sentAt" | "oomKills"> & { reportedAt: number; clockAhead?: number };

/** Names the history of a replica: its service and slot or, where there is no slot, its service and node. */
export function seriesKey(service: string, slot: number | undefined, nodeId: string): string {
  return `${service}\n${slot || nodeId}`;
}

/** Writes agents' reports. */
export class SampleWriter {
  private readonly seriesIds = new Map<string, number>();
  private readonly statements;
  private readonly transaction;
  private lockedOut = false;

  constructor(private readonly database: Database) {
    this.statements = {
      findSeries: database.prepare("SELECT id FROM series WHERE service = ? AND slot = ? AND node_id = ?").pluck(),
      addSeries: database.prepare("INSERT INTO series (service, slot, node_id) VALUES (?, ?, ?)"),
      lastWord: database
        .prepare<[string], [number, number]>("SELECT reported_at, last_sample FROM nodes WHERE id = ?")
        .raw(),
      addSample: database.prepare("INSERT OR IGNORE INTO samples VALUES (?, ?, ?, ?, ?, ?)"),
      addPeaks: database.prepare("INSERT OR IGNORE INTO sample_peaks VALUES (?, ?, ?)"),
      addFlows: database.prepare("INSERT OR IGNORE INTO flows VALUES (?, ?, ?)"),
      markPending: database.prepare("INSERT OR IGNORE INTO pending_rollups VALUES (?)"),
      saveDisk: database.prepare("INSERT OR REPLACE INTO disk_use VALUES (?, ?, ?, ?)"),
      saveNode: database.prepare("INSERT OR REPLACE INTO nodes VALUES (?, ?, ?, ?)"),
    };
    this.transaction = database.transaction((report: Report, now: number) => this.write(report, now));
  }

  private seriesId(service: string, slot: number, nodeId: string): number {
    const key = seriesKey(service, slot, nodeId);
    let id = this.seriesIds.get(key);
    if (id === undefined) {
      const columns = [service, slot, slot === 0 ? nodeId : ""];
      id = this.statements.findSeries.get(...columns) as number | undefined;
      id ??= Number(this.statements.addSeries.run(...columns).lastInsertRowid);
      this.seriesIds.set(key, id);
    }
    return id;
  }

  private addSample(nodeId: string, { seconds, node, tasks, flows = [], starts }: Sample, at: number): void {
    const usages = new Map<number, Usage>();
    const peaks = new Map<number, Peak>();
    for (const task of tasks) {
      const [series, { held, peak = 0, cpu, age = NaN }] = [this.seriesId(task.service, task.slot, nodeId), task];
      accumulate(usages, series, task);
      if (held !== undefined) widen(peaks, series, { most: Math.max(held, peak), least: held, cpu, age });
    }
    if (peaks.size > 0) this.statements.addPeaks.run(at, nodeId, packPeaks(peaks));
    if (starts) saveStarts(this.database, starts, at);
    this.statements.addSample.run(at, nodeId, seconds, node?.cpu ?? null, node?.memory ?? null, pack(usages));
    if (flows.length > 0)
      this.statements.addFlows.run(
        at,
        nodeId,
        JSON.stringify(flows.map(({ service, peer, bytes }) => [service, peer, bytes])),
      );
    this.statements.markPending.run(periodEnd(at));
  }

  private write({ samples, sentAt, oomKills = [], ...facts }: Report, now: number): void {
    const [reportedAt, known] = this.statements.lastWord.get(facts.nodeId) ?? [0, 0];
    if (reportedAt > now + CLOCK_SLACK) restartSamples(this.database, now);
    // A mark ahead of the agent's clock means that the clock was set back.
    let latest = known > sentAt ? 0 : known;
    const heldBack = heldBackBy(facts.limits);
    for (const sample of samples) {
      if (sample.at <= latest || sample.at > sentAt) continue;
      const at = Math.round(now - (sentAt - sample.at));
      this.addSample(facts.nodeId, sample, at);
      saveWaits(this.database, facts.nodeId, sample, at, heldBack);
      latest = sample.at;
    }
    const { nodeId, disk } = facts;
    for (const kill of oomKills)
      new OomKills(this.database).add({ ...kill, nodeId, at: Math.round(now - Math.max(0, sentAt - kill.at)) });
    if (disk) this.statements.saveDisk.run(periodEnd(now), nodeId, disk.used, disk.total);
    this.statements.saveNode.run(facts.nodeId, now, latest, JSON.stringify({ ...facts, clockAhead: sentAt - now }));
  }

  /** Waiting for a lock stops the whole process, so once one report has waited in vain, the next ones do not. */
  private setLockedOut(lockedOut: boolean): void {
    if (lockedOut !== this.lockedOut) this.database.pragma(`busy_timeout = ${lockedOut ? 0 : BUSY_MS}`);
    this.lockedOut = lockedOut;
  }

  /** Samples are dated by their age when sent, so an agent's clock need not be right. A resent one is dropped. */
  add(report: Report, now: number): void {
    try {
      this.transaction.immediate(report, now);
      this.setLockedOut(false);
      noteStored(this.database, report.nodeId);
    } catch (error) {
      this.forgetSeries();
      this.setLockedOut(codeOf(error)?.startsWith("SQLITE_BUSY") ?? false);
      noteRefused(this.database, report.nodeId, { at: now, reason: messageOf(storeError(error, this.database.name)) });
      throw error;
    }
  }

  /** For when remembered ids may no longer be in the database. */
  forgetSeries(): void {
    this.seriesIds.clear();
  }
}

/** Of every node, or of those with these ids. */
export function readNodeFacts(database: Database, ids?: readonly string[]): Map<string, NodeFacts> {
  const some = ids ? " WHERE id IN (SELECT value FROM json_each(?))" : "";
  const rows = database
    .prepare<string[], [string, number, string]>(`SELECT id, reported_at, facts FROM nodes${some}`)
    .raw()
    .all(...(ids ? [JSON.stringify(ids)] : []));
  return new Map(rows.map(([id, reportedAt, facts]) => [id, { ...(JSON.parse(facts) as NodeFacts), reportedAt }]));
}

/** Each series' key, by id. */
export function readSeriesKeys(database: Database): Map<number, string> {
  const statement = database.prepare("SELECT id, service, slot, node_id FROM series").raw();
  const rows = statement.all() as [number, string, number, string][];
  return new Map(rows.map(([id, service, slot, nodeId]) => [id, seriesKey(service, slot, nodeId)]));
}
