import { groupBy } from "../../base/collections.js";
import { type Load, type Resource, RESOURCES, type Snapshot, type Task } from "../../cluster/snapshot.js";

/** A replica's load in the last few minutes, and its five-minute means before that: oldest first, 0 where unknown. */
export type ReplicaHistory = { latest?: Load; earlier?: Record<Resource, ArrayLike<number>> };
export type HistoryOf = (task: Task) => ReplicaHistory;

/**
 * The load of every task of a snapshot at the same moments, newest first. `loads` is read at
 * `(task * 2 + resource) * moments + age`, and planner threads share it without a copy.
 */
export type Profiles = { moments: number; loads: Float32Array };

/** A moment of which nothing is known is taken to be like the present. */
function write(task: Task, { latest = task, earlier }: ReplicaHistory, row: Float32Array): void {
  const moments = row.length / RESOURCES.length;
  row.fill(latest.cpu, 0, moments).fill(latest.memory, moments);
  if (!earlier) return;
  const { cpu, memory } = earlier;
  for (let age = 1, step = cpu.length - 1; step >= 0; age++, step--) {
    if (!(cpu[step]! + memory[step]! > 0)) continue;
    row[age] = cpu[step]!;
    row[moments + age] = memory[step]!;
  }
}

export function profilesOf({ tasks }: Snapshot, historyOf: HistoryOf): Profiles {
  const histories = tasks.map(historyOf);
  const moments = 1 + histories.reduce((most, { earlier }) => Math.max(most, earlier?.cpu.length ?? 0), 0);
  const width = RESOURCES.length * moments;
  const loads = new Float32Array(new SharedArrayBuffer(tasks.length * width * Float32Array.BYTES_PER_ELEMENT));
  const rowOf = (task: number): Float32Array => loads.subarray(task * width, (task + 1) * width);
  tasks.forEach((task, index) => write(task, histories[index]!, rowOf(index)));

  // Swarm chooses which of a node's replicas goes, so each counts for their mean.
  for (const twins of groupBy(tasks.keys(), (task) => `${tasks[task]!.node}\n${tasks[task]!.service}`).values()) {
    if (twins.length === 1) continue;
    const average = new Float32Array(width);
    for (const twin of twins) rowOf(twin).forEach((load, cell) => (average[cell]! += load / twins.length));
    for (const twin of twins) rowOf(twin).set(average);
  }
  return { moments, loads };
}
