import type { Database } from "./database.js";
import { type SampleRow, unpack, type Usage } from "./packing.js";
import { readSeriesKeys } from "./samples.js";

/** `cpu` and `memory` are the whole node's, where known. `tasks` is by series key. */
export type LatestSample = { at: number; cpu?: number; memory?: number; tasks: Map<string, Usage> };

/** Each node's newest sample in the range, by node id. */
export function readLatestSamples(database: Database, from: number, to: number): Map<string, LatestSample> {
  const rows = database
    .prepare<number[], SampleRow>(
      `SELECT * FROM samples WHERE (at, node_id) IN
       (SELECT max(at), node_id FROM samples WHERE at > ? AND at <= ? GROUP BY node_id)`,
    )
    .all(from, to);
  const keys = readSeriesKeys(database);
  return new Map(
    rows.map(({ node_id: id, at, cpu, memory, tasks }) => {
      const usages = new Map([...unpack(tasks)].map(([series, usage]) => [keys.get(series) ?? "", usage]));
      return [id, { at, cpu: cpu ?? undefined, memory: memory ?? undefined, tasks: usages }];
    }),
  );
}
