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
  const nodes = database.prepare<[], string>("SELECT id FROM nodes").pluck().all();
  const record = database
    .prepare<[string, number], [number, number]>("SELECT min(at), count(*) FROM rollups WHERE node_id = ? AND at > ?")
    .raw();
  const uptime = new Map<string, number>();
  for (const id of nodes) {
    const [first, seen] = record.get(id, from)!;
    if (seen > 0) uptime.set(id, Math.min(1, seen / (periods.length - periods.indexOf(first))));
  }
  return uptime;
}
