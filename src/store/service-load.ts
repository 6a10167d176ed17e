import type { Load } from "../cluster/snapshot.js";
import type { Database } from "./database.js";
import { forEachLoad, RECORD_BYTES } from "./packing.js";
import { inTurns, type Steps } from "./steps.js";

/** Each of a service's replicas that was measured in the step that begins at `at`, with its mean. */
export type ServiceLoad = { at: number; replicas: Load[] };

/** One service's load in steps of `step` ms. Steps in which no node reported are left out. */
export async function readServiceLoad(database: Database, service: string, query: Steps): Promise<ServiceLoad[]> {
  const { table, step } = query;
  const ids = new Set(
    database.prepare<[string], number>("SELECT id FROM series WHERE service = ?").pluck().all(service),
  );
  const rows = database
    .prepare<[number, number], [Buffer | null, number]>(
      `SELECT CAST(group_concat(tasks, '') AS BLOB), count(DISTINCT at) FROM ${table}
       WHERE at >= ? AND at < ? AND octet_length(tasks) % ${RECORD_BYTES} = 0`,
    )
    .raw();
  const steps: ServiceLoad[] = [];
  for await (const at of inTurns(query)) {
    const [tasks, periods] = rows.get(at, at + step)!;
    if (!tasks) continue;
    const totals = new Map<number, Load & { count: number }>();
    forEachLoad(tasks, (id, cpu, memory) => {
      if (!ids.has(id)) return;
      const total = totals.get(id) ?? { cpu: 0, memory: 0, count: 0 };
      totals.set(id, { cpu: total.cpu + cpu, memory: total.memory + memory, count: total.count + 1 });
    });
    const replicas = [...totals.values()].map(({ cpu, memory, count }) => {
      // In the period of a move, a replica has a share on each of two nodes, and those add up.
      const readings = table === "rollups" ? Math.min(count, periods) : count;
      return { cpu: cpu / readings, memory: memory / readings };
    });
    steps.push({ at, replicas });
  }
  return steps;
}
