import { deflateRawSync, inflateRawSync } from "node:zlib";
import { HOUR, MINUTE, SECOND } from "../base/units.js";
import type { TimeRange } from "../cluster/application.js";
import { type Recording, secondsCovered } from "../traces/recordings.js";
import { type PackedTally, Tally } from "../traces/tally.js";
import type { Database } from "./database.js";

/** Rows older than `after` are merged into rows of `period`. */
const TIERS = [
  { after: 10 * MINUTE, period: MINUTE },
  { after: 3 * HOUR, period: HOUR },
];

/** `from` and `to` bound the rows that were found, and are NaN when there were none. */
export type StoredTally = TimeRange & { tally: Tally };
export type Imports = { tally: Tally; recordings: Recording[]; files: number };

type Row = { at: number; period: number; routes: Buffer };
type ImportRow = { files: number; seconds: number; routes: Buffer; recordings: string | null };

const packed = (tally: Tally): Buffer => deflateRawSync(JSON.stringify(tally.pack()), { level: 1 });
const unpacked = (routes: Buffer): PackedTally => JSON.parse(inflateRawSync(routes).toString()) as PackedTally;

/** Counted spans, by the second at first and more coarsely as they age. */
export class TraceStore {
  constructor(private readonly database: Database) {}

  private insert(at: number, period: number, tally: Tally): void {
    this.database.prepare("INSERT INTO span_tallies VALUES (?, ?, ?)").run(at, period, packed(tally));
  }

  addSeconds(tallies: ReadonlyMap<number, Tally>): void {
    if (tallies.size === 0) return;
    this.database.transaction(() => tallies.forEach((tally, at) => this.insert(at, SECOND, tally))).immediate();
  }

  /** A row belongs to the range that holds its middle, so ranges that meet share no row. */
  read({ from, to }: TimeRange): StoredTally {
    const rows = this.database.prepare<[TimeRange], Row>(
      `SELECT * FROM span_tallies
       WHERE at >= @from - ${HOUR} AND at < @to AND at + period / 2 >= @from AND at + period / 2 < @to ORDER BY at`,
    );
    const found = { tally: new Tally(), from: NaN, to: NaN };
    for (const { at, period, routes } of rows.iterate({ from, to })) {
      found.tally.add(unpacked(routes));
      found.from ||= at;
      found.to = Math.max(found.to || 0, at + period);
    }
    return found;
  }

  /** When the oldest row begins. */
  earliest(): number | undefined {
    return this.database.prepare<[], number | null>("SELECT min(at) FROM span_tallies").pluck().get() ?? undefined;
  }

  tidy(retention: number, now: number): void {
    this.database
      .prepare("DELETE FROM span_tallies WHERE at < ? AND at + period <= ?")
      .run(now - retention, now - retention);
    for (const { after, period } of TIERS) {
      const starts = this.database
        .prepare<[{ period: number; before: number }], number>(
          "SELECT DISTINCT at - at % @period FROM span_tallies WHERE at < @before AND period < @period",
        )
        .pluck()
        .all({ period, before: Math.floor((now - after) / period) * period });
      for (const at of starts) this.database.transaction(() => this.merge(at, period)).immediate();
    }
  }

  private merge(at: number, period: number): void {
    const rows = this.database
      .prepare<number[], Buffer>("DELETE FROM span_tallies WHERE at >= ? AND at < ? AND period <= ? RETURNING routes")
      .pluck()
      .all(at, at + period, period);
    this.insert(
      at,
      period,
      rows.reduce((tally, routes) => tally.add(unpacked(routes)), new Tally()),
    );
  }

  importedDigests(): Set<string> {
    const digests = this.database.prepare<[], string>("SELECT value FROM trace_imports, json_each(digests)");
    return new Set(digests.pluck().all());
  }

  addImport(digests: string[], tally: Tally, recordings: Recording[], replace: boolean): void {
    const add = this.database.transaction(() => {
      if (replace) this.database.exec("DELETE FROM trace_imports");
      this.database
        .prepare("INSERT INTO trace_imports VALUES (?, ?, ?, ?, ?)")
        .run(
          Date.now(),
          JSON.stringify(digests),
          secondsCovered(recordings),
          packed(tally),
          JSON.stringify(recordings),
        );
    });
    add.immediate();
  }

  imports(): Imports {
    const rows = this.database.prepare<[], ImportRow>(
      "SELECT json_array_length(digests) AS files, seconds, routes, recordings FROM trace_imports",
    );
    const found: Imports = { tally: new Tally(), recordings: [], files: 0 };
    for (const { files, seconds, routes, recordings } of rows.iterate()) {
      const counted = unpacked(routes);
      found.tally.add(counted);
      found.files += files;
      found.recordings = found.recordings.concat(
        recordings === null
          ? { senders: counted.map(([, , to]) => to), length: seconds * SECOND }
          : (JSON.parse(recordings) as Recording[]),
      );
    }
    return found;
  }
}
