import type { Load } from "../cluster/snapshot.js";
import { sum } from "../base/collections.js";
import type { Database } from "./database.js";
import { unpack } from "./packing.js";

export type NodeLoad = Load & { nodeId: string; at: number };

type Row = { nodeId: string; at: number; cpu: number | null; memory: number | null; tasks: Buffer | null };

/** Each node's mean load in steps of `step` ms. Where the whole node could not be read, one sample's tasks stand in. */
export function readNodeLoad(database: Database, table: "samples" | "rollups", from: number, step: number): NodeLoad[] {
  const statement = database.prepare<{ from: number; step: number }, Row>(
    `SELECT node_id AS nodeId, CAST(at / @step AS INTEGER) * @step AS at, avg(cpu) AS cpu, avg(memory) AS memory,
            max(CASE WHEN cpu IS NULL THEN tasks END) AS tasks
     FROM ${table} WHERE ${table}.at > @from GROUP BY 2, 1 ORDER BY 2`,
  );
  return statement.all({ from, step }).map(({ nodeId, at, cpu, memory, tasks }) => {
    const usages = tasks ? [...unpack(tasks).values()] : [];
    return {
      nodeId,
      at,
      cpu: cpu ?? sum(usages.map((usage) => usage.cpu)),
      memory: memory ?? sum(usages.map((usage) => usage.memory)),
    };
  });
}
