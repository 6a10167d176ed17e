import { groupBy } from "../base/collections.js";
import { MINUTE, SECOND } from "../base/units.js";
import { hasWaiting, tasksConcerned, timingFor } from "../contention/find.js";
import type { HeldBack, Uses, WaitSample } from "../contention/slowdown.js";
import type { Sample } from "../protocol/report.js";
import type { Database } from "./database.js";
import { unpack } from "./packing.js";

/** The recent samples in which something waited. A quiet swarm writes none. */

/** How long ago the moments are that show what a service usually uses. */
const EARLIER = [1, 2, 4, 8, 16, 32, 64, 128].map((minutes) => minutes * MINUTE);

export function saveWaits(database: Database, nodeId: string, sample: Sample, at: number, heldBack: HeldBack[]): void {
  if (!hasWaiting(sample)) return;
  const { seconds, node, busy } = sample;
  const tasks = tasksConcerned(sample.tasks).map(
    ({ taskId: _id, slot: _slot, held: _held, peak: _peak, age: _age, waiting: _waiting, ...task }) => task,
  );
  const keptUntil = Math.round(at + 2 * timingFor(seconds * SECOND).window);
  database
    .prepare("INSERT OR IGNORE INTO waits VALUES (?, ?, ?, ?)")
    .run(at, nodeId, keptUntil, JSON.stringify({ seconds, node, busy, tasks, heldBack }));
}

/** By node id, oldest first. */
export function readWaits(database: Database, from: number, to: number): Map<string, WaitSample[]> {
  const rows = database
    .prepare<number[], [number, string, string]>(
      "SELECT at, node_id, sample FROM waits WHERE at > ? AND at <= ? ORDER BY at",
    )
    .raw()
    .all(from, to);
  const byNode = [...groupBy(rows, ([, nodeId]) => nodeId)];
  return new Map(
    byNode.map(([id, own]) => [id, own.map(([at, , text]) => ({ ...(JSON.parse(text) as WaitSample), at }))]),
  );
}

/** What a node's services used at a few moments of the last two hours. `slack` is the time between two samples. */
export function readEarlierUse(database: Database, nodeId: string, now: number, slack: number): Uses[] {
  const sampleAt = database
    .prepare<[number, number, string], Buffer>(
      "SELECT tasks FROM samples WHERE at > ? AND at <= ? AND node_id = ? LIMIT 1",
    )
    .pluck();
  const serviceOf = database.prepare<[number], string>("SELECT service FROM series WHERE id = ?").pluck();
  const names = new Map<number, string>();
  return EARLIER.flatMap((age) => sampleAt.get(now - age - 2 * slack, now - age, nodeId) ?? []).map((tasks) => {
    const uses: Uses = new Map();
    for (const [series, { cpu, memory, diskRead, diskWrite }] of unpack(tasks)) {
      const service = names.get(series) ?? serviceOf.get(series) ?? "";
      names.set(series, service);
      const use = uses.get(service) ?? { cpu: 0, disk: 0, memory: 0 };
      uses.set(service, { cpu: use.cpu + cpu, disk: use.disk + diskRead + diskWrite, memory: use.memory + memory });
    }
    return uses;
  });
}
