import type { Traffic } from "../cluster/snapshot.js";
import type { Database } from "./database.js";
import { readFlows } from "./flows.js";
import { forEachLoad, RAW_COLUMNS, type RawRow } from "./packing.js";
import { type Measured, Readings } from "./readings.js";
import { readSeriesKeys } from "./samples.js";
import { type Budget, slicesOf } from "./slices.js";

export type { Measured };

export type LoadWindow = {
  /** By series key. */
  tasks: Map<string, Measured>;
  /** By node id: the load that belongs to no task, where the whole node was measured. */
  outside: Map<string, Measured>;
  /** Mean rates. `to` may be an address. */
  flows: Traffic[];
};

export type WindowQuery = {
  from: number;
  to: number;
  percentile: number;
  nodeIds: ReadonlySet<string>;
  withFlows?: boolean;
};

/** Half an hour of 3,400 tasks at the usual interval. */
const BUDGET: Budget = { table: "samples", bytes: 20e6, leastSamples: 30 };

export function readLoadWindow(database: Database, query: WindowQuery): LoadWindow {
  const nodeIds = [...query.nodeIds];
  const nodeIndex = new Map(nodeIds.map((id, index) => [id, index]));
  const lastSeries = database.prepare<[], number | null>("SELECT max(id) FROM series").pluck().get() ?? 0;
  const [ofTasks, ofNodes] = [new Readings(lastSeries + 1), new Readings(nodeIds.length)];
  const covered = new Float64Array(nodeIds.length);
  const rows = database
    .prepare<[number, number], RawRow>(`SELECT ${RAW_COLUMNS} FROM samples WHERE at > ? AND at <= ? ORDER BY at`)
    .raw();
  for (const { from, to, weight } of slicesOf(database, query, BUDGET))
    for (const [at, nodeId, seconds, nodeCpu, nodeMemory, packed] of rows.iterate(from, to)) {
      const node = nodeIndex.get(nodeId);
      if (node === undefined) continue;
      const span = weight * seconds;
      const used = forEachLoad(packed, (series, cpu, memory) => ofTasks.add(series, cpu, memory, span, at));
      covered[node]! += span;
      // An agent that sees only its tasks knows nothing of what else runs there.
      if (nodeCpu === null || nodeMemory === null) continue;
      ofNodes.add(node, Math.max(0, nodeCpu - used.cpu), Math.max(0, nodeMemory - used.memory), span, at);
    }
  const keys = readSeriesKeys(database);
  const outside = ofNodes.summaries(query.percentile, (node) => nodeIds[node]!);
  return {
    tasks: ofTasks.summaries(query.percentile, (series) => keys.get(series) ?? ""),
    outside,
    flows:
      query.withFlows === false
        ? []
        : readFlows(database, query.from, query.to, (nodeId) => covered[nodeIndex.get(nodeId) ?? -1] || undefined),
  };
}
