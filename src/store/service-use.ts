import { HOUR, SECOND } from "../base/units.js";
import { type ReplicaUse, ServiceUse, type Timeline } from "../sizing/use.js";
import type { Database } from "./database.js";
import { RECORD_BYTES } from "./packing.js";
import { forEachPeak, PEAK_BYTES } from "./peak-packing.js";
import { periodEnd, ROLLUP_PERIOD } from "./samples.js";

/** A history up to this long is read sample by sample, if the samples reach back over it. */
const SHORT = 4 * HOUR;
const SHORT_STEPS = 1440;

type Range = { from: number; to: number };
/** The packed records of the `seconds` that ended at `at`. */
type Row = [at: number, seconds: number, tasks: Buffer | null, peaks: Buffer | null];

/** Reading a row costs more than adding it up, so SQLite joins a period's rows. One of a damaged length would shift the rest. */
const joined = (table: string, bytes: number): string =>
  `(SELECT CAST(group_concat(tasks, '') AS BLOB) FROM ${table} WHERE at = next.at AND octet_length(tasks) % ${bytes} = 0)`;

const NEXT_PERIOD = `SELECT at, (SELECT max(seconds) FROM rollups WHERE at = next.at),
    ${joined("rollups", RECORD_BYTES)}, ${joined("rollup_peaks", PEAK_BYTES)}
  FROM (SELECT at FROM rollups WHERE at > ? AND at <= ? ORDER BY at LIMIT 1) AS next`;

const SAMPLES = `SELECT at, seconds, samples.tasks, sample_peaks.tasks
  FROM samples LEFT JOIN sample_peaks USING (at, node_id) WHERE at > ? AND at <= ? ORDER BY at`;

/** Rollups for as far as they go, and then samples. */
function* rowsIn(database: Database, { from, to }: Range, withRollups: boolean): Generator<Row> {
  const next = database.prepare<[number, number], Row>(NEXT_PERIOD).raw();
  let after = from;
  for (let row; withRollups && (row = next.get(after, to)); after = row[0]) yield row;
  yield* database.prepare<[number, number], Row>(SAMPLES).raw().iterate(after, to);
}

function timelineOf(database: Database, { from, to }: Range): Timeline {
  const oldest = (table: string): number =>
    database.prepare<[number], number | null>(`SELECT min(at) FROM ${table} WHERE at > ?`).pluck().get(from) ?? to;
  const [sample, rollup] = [oldest("samples"), oldest("rollups")];
  if (sample <= rollup && to - sample <= SHORT) {
    const step = Math.max(SECOND, Math.ceil((to - sample) / SHORT_STEPS));
    return { end: to, step, steps: Math.floor((to - sample) / step) + 1 };
  }
  const end = periodEnd(to);
  return { end, step: ROLLUP_PERIOD, steps: Math.floor((end - Math.min(sample, rollup)) / ROLLUP_PERIOD) + 1 };
}

/** What the services with these names have used in the range. One that was never measured is left out. */
export function readServiceUse(database: Database, names: ReadonlySet<string>, range: Range): Map<string, ServiceUse> {
  return database.transaction(() => {
    const timeline = timelineOf(database, range);
    const services = new Map<string, ServiceUse>();
    const replicas: (ReplicaUse | undefined)[] = [];
    const series = database.prepare<[], [number, string]>("SELECT id, service FROM series").raw();
    for (const [id, name] of series.iterate()) {
      if (!names.has(name)) continue;
      if (!services.has(name)) services.set(name, new ServiceUse(timeline));
      replicas[id] = services.get(name)!.addReplica();
    }
    for (const [at, seconds, tasks, peaks] of rowsIn(database, range, timeline.step === ROLLUP_PERIOD)) {
      if (peaks)
        forEachPeak(peaks, (id, most, least, cpu, age) => replicas[id]?.addPeak(at, seconds, most, least, cpu, age));
      if (!tasks) continue;
      const view = new DataView(tasks.buffer, tasks.byteOffset, tasks.length);
      for (let offset = 0; offset + RECORD_BYTES <= tasks.length; offset += RECORD_BYTES) {
        const cpu = view.getFloat32(offset + 4, true);
        const memory = view.getFloat32(offset + 8, true);
        const throttled = view.getFloat32(offset + 12, true);
        if (cpu >= 0 && memory >= 0 && throttled >= 0 && cpu + memory < Infinity)
          replicas[view.getUint32(offset, true)]?.addMean(at, seconds, cpu, memory, throttled);
      }
    }
    return new Map([...services].filter(([, use]) => use.measured > 0));
  })();
}
