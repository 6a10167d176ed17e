import type { Load } from "../cluster/snapshot.js";
import { sum } from "../base/collections.js";
import type { Database } from "./database.js";
import { unpack } from "./packing.js";
import { inTurns, type Steps } from "./steps.js";

export type NodeLoad = Load & { nodeId: string; at: number };

type Row = [nodeId: string, at: number, cpu: number | null, memory: number | null, lastRow: number];

/** Reads a stretch of time. The tasks stay out of the query, since sorting them would take most of its time. */
function readerOf(database: Database, { table, step }: Steps, only?: string): (from: number, to: number) => NodeLoad[] {
  const means = database
    .prepare<object, Row>(
      `SELECT node_id, CAST(at / @step AS INTEGER) * @step, avg(cpu), avg(memory), max(rowid) FROM ${table}
       WHERE at >= @from AND at < @to ${only === undefined ? "" : "AND node_id = @only"} GROUP BY 2, 1 ORDER BY 2`,
    )
    .raw();
  const tasksIn = database.prepare<[number], Buffer>(`SELECT tasks FROM ${table} WHERE rowid = ?`).pluck();
  return (from, to) =>
    means.all({ from, to, step, only }).map(([nodeId, at, cpu, memory, lastRow]) => {
      if (cpu !== null && memory !== null) return { nodeId, at, cpu, memory };
      const tasks = tasksIn.get(lastRow);
      const usages = tasks ? [...unpack(tasks).values()] : [];
      return {
        nodeId,
        at,
        cpu: sum(usages.map((usage) => usage.cpu)),
        memory: sum(usages.map((usage) => usage.memory)),
      };
    });
}

/** Each node's mean load in steps of `step` ms. Where the whole node could not be read, one sample's tasks stand in. */
export function readNodeLoad(database: Database, table: Steps["table"], from: number, step: number): NodeLoad[] {
  return readerOf(database, { table, from, step })(from + 1, Infinity);
}

/** The same for a long time, which must not hold up the daemon. `only` is the id of one node. */
export async function readLongNodeLoad(database: Database, query: Steps, only?: string): Promise<NodeLoad[]> {
  const [read, loads] = [readerOf(database, query, only), [] as NodeLoad[]];
  for await (const at of inTurns(query)) loads.push(...read(at, at + query.step));
  return loads;
}
