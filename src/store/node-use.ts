import type { Database } from "./database.js";
import { ROLLUP_PERIOD } from "./samples.js";

/** A node in the step that ends at `at`, in bytes. What was not measured is absent. */
export type NodeUse = {
  at: number;
  /** The whole node's mean, tasks included. */
  memory?: number;
  /** The file system of Docker's root at its fullest. As for `df`, `total` leaves out what is kept back for root. */
  disk?: { used: number; total: number };
};

/** `step` is in milliseconds, and is rounded up to whole five minutes. */
export type NodeUseQuery = { from: number; to: number; step?: number };

const STEP_END = "(at + @step - 1) / @step * @step";
const IN_RANGE = "at > @from AND at <= @to";

/** The period in progress has no rollup yet, so its samples stand in. */
const MEMORY = `SELECT node_id, ${STEP_END}, total(memory * seconds) / total(seconds) FROM (
    SELECT at, node_id, seconds, memory FROM rollups WHERE ${IN_RANGE}
    UNION ALL
    SELECT at, node_id, seconds, memory FROM samples
    WHERE ${IN_RANGE} AND at > (SELECT coalesce(max(at), 0) FROM rollups WHERE at <= @to)
  ) WHERE memory IS NOT NULL GROUP BY 1, 2`;

const DISK = `SELECT node_id, ${STEP_END}, max(used), total FROM disk_use
  WHERE at > @from AND at < @to + ${ROLLUP_PERIOD} GROUP BY 1, 2`;

/** Each node's memory and disk over time, by node id and oldest first. The last step may be unfinished, and end after `to`. */
export function readNodeUse(database: Database, { from, to, step = 0 }: NodeUseQuery): Map<string, NodeUse[]> {
  // Whole numbers are bound as such only from a BigInt, and the steps need a whole division.
  const query = { from, to, step: BigInt(Math.max(1, Math.ceil(step / ROLLUP_PERIOD)) * ROLLUP_PERIOD) };
  const nodes = new Map<string, Map<number, NodeUse>>();
  const entry = (nodeId: string, at: number): NodeUse => {
    const steps = nodes.get(nodeId) ?? nodes.set(nodeId, new Map()).get(nodeId)!;
    return steps.get(at) ?? steps.set(at, { at }).get(at)!;
  };
  const rows = (sql: string): Iterable<[string, number, number, number]> =>
    database.prepare<[typeof query], [string, number, number, number]>(sql).raw().iterate(query);
  database.transaction(() => {
    for (const [nodeId, at, memory] of rows(MEMORY)) entry(nodeId, at).memory = memory;
    for (const [nodeId, at, used, total] of rows(DISK)) entry(nodeId, at).disk = { used, total };
  })();
  return new Map([...nodes].map(([id, steps]) => [id, [...steps.values()].sort((a, b) => a.at - b.at)]));
}
