import type { Database } from "./database.js";

/**
 * The share of five-minute periods in which each node reported, since it first did after `from`.
 * Periods in which none reported do not count: then it was the daemon that was down.
 */
export function readUptime(database: Database, from: number): Map<string, number> {
  const periods = database
    .prepare<[number], number>("SELECT DISTINCT at FROM rollups WHERE at > ? ORDER BY at")
    .pluck()
    .all(from);
  const nodes = database
    .prepare<[number], [string, number, number]>(
      "SELECT node_id, min(at), count(*) FROM rollups WHERE at > ? GROUP BY node_id",
    )
    .raw()
    .all(from);
  return new Map(nodes.map(([id, first, seen]) => [id, Math.min(1, seen / (periods.length - periods.indexOf(first)))]));
}
