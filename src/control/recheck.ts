import { judge } from "../cluster/gate.js";
import { moveMethod, type MoveMethod } from "../cluster/pins.js";
import type { Relocation } from "../cluster/placement.js";
import type { Move } from "../cluster/plan.js";
import type { Snapshot, Task } from "../cluster/snapshot.js";

export type Recheck = { fault: string } | { serviceId: string; method: MoveMethod; settles: boolean };

/**
 * Judges the rest of a plan on fresh state, and says how to make its next move.
 * The rules compare with the swarm "before the plan", so the moves that are `done` are first undone on paper.
 */
export function recheck(snapshot: Snapshot, done: readonly Move[], rest: readonly Move[]): Recheck {
  const hostname = (id: string): string => snapshot.nodes.find((node) => node.id === id)?.hostname ?? id;
  const fault = (move: Move, reason: string): Recheck => ({
    fault: `${move.service} cannot move from ${hostname(move.from)} to ${hostname(move.to)}: ${reason}`,
  });
  const unclaimed = new Set(snapshot.tasks);
  // Swarm picks among twins and gives each a new id, so a move stands for any replica on that node.
  const claim = ({ service }: Move, node: string): Task | undefined => {
    const task = snapshot.tasks.find((each) => each.service === service && each.node === node && unclaimed.has(each));
    if (task) unclaimed.delete(task);
    return task;
  };

  const undone = new Map<Task, Relocation>();
  for (const move of done) {
    const task = claim(move, move.to);
    if (task && snapshot.nodes.some((node) => node.id === move.from)) undone.set(task, { ...move, task: task.id });
  }
  const coming: Relocation[] = [];
  for (const move of rest) {
    const task = claim(move, move.from);
    if (!task) return fault(move, "it has no replica there");
    coming.push({ ...move, task: task.id });
  }
  const tasks = snapshot.tasks.map((task) => ({ ...task, node: undone.get(task)?.from ?? task.node }));
  const [first] = judge({ ...snapshot, tasks }, [...undone.values(), ...coming], Infinity, undone.size);
  if (first) {
    const reason = `${first.reason}${first.remedy === undefined ? "" : ` (${first.remedy})`}`;
    return first.move === undefined ? { fault: reason } : fault(rest[first.move - undone.size]!, reason);
  }

  const next = rest[0]!;
  const service = snapshot.services.find(({ name }) => name === next.service)!;
  const method = moveMethod(service, tasks.filter((task) => task.service === service.name).length);
  if (next.method !== undefined && next.method !== method) return fault(next, `it would now move by ${method}`);
  return { serviceId: service.id ?? service.name, method, settles: service.healthCheck !== true };
}
