import type { Database } from "./database.js";
import type { LoadSeries } from "./load-history.js";
import { forEachLoad, RECORD_BYTES } from "./packing.js";
import { readSeriesKeys } from "./samples.js";

/** Reading a row costs more than adding it up, so SQLite joins a period's rows. One of a damaged length would shift the rest. */
const PERIOD = `SELECT CAST(group_concat(tasks, '') AS BLOB) FROM rollups
  WHERE at = ? AND octet_length(tasks) % ${RECORD_BYTES} = 0`;

/** Each period's end, by a search for each: DISTINCT would visit every node's row. */
function periodsIn(database: Database, from: number, to: number): number[] {
  const after = database.prepare<number[], number | null>("SELECT min(at) FROM rollups WHERE at > ? AND at <= ?");
  const ends: number[] = [];
  for (let at = after.pluck().get(from, to); typeof at === "number"; at = after.get(at, to)) ends.push(at);
  return ends;
}

/**
 * The five-minute means of the series with these keys, on whichever node, oldest first. Periods in which no node
 * reported are left out. They share one buffer, which the system gets back whole.
 */
export function readReplicaMeans(
  database: Database,
  keys: ReadonlySet<string>,
  { from, to }: { from: number; to: number },
): Map<string, LoadSeries> {
  return database.transaction(() => {
    const ends = periodsIn(database, from, to);
    const steps = ends.length;
    const wanted = [...readSeriesKeys(database)].filter(([, key]) => keys.has(key));
    const starts = new Int32Array(1 + wanted.reduce((last, [id]) => Math.max(last, id), 0)).fill(-1);
    wanted.forEach(([id], index) => (starts[id] = 2 * steps * index));
    const means = new Float32Array(2 * steps * wanted.length);
    const period = database.prepare<[number], Buffer | null>(PERIOD).pluck();
    ends.forEach((at, step) =>
      forEachLoad(period.get(at) ?? Buffer.alloc(0), (id, cpu, memory) => {
        const start = starts[id] ?? -1;
        if (start < 0) return;
        // In the period of a move, a replica has a share on each of two nodes.
        means[start + step]! += cpu;
        means[start + steps + step]! += memory;
      }),
    );
    const row = (start: number): Float32Array => means.subarray(start, start + steps);
    return new Map(wanted.map(([id, key]) => [key, { cpu: row(starts[id]!), memory: row(starts[id]! + steps) }]));
  })();
}
