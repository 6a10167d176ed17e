import { blockerText } from "../cluster/blocker.js";
import { judge } from "../cluster/gate.js";
import { label } from "../cluster/labels.js";
import { moveMethod, type MoveMethod } from "../cluster/pins.js";
import type { Relocation } from "../cluster/placement.js";
import type { Move } from "../cluster/plan.js";
import type { Snapshot, Task } from "../cluster/snapshot.js";

export type Recheck =
  { fault: string } | { serviceId: string; method: MoveMethod; mayRerun: boolean; settles: boolean };

/** Swarm picks among twins and gives each a new id, so a move stands for any replica on its node, each taken once. */
function taskClaimer({ tasks }: Snapshot, taken: string[] = []): (service: string, node: string) => string | undefined {
  const claimed = new Set(taken);
  return (service, node) => {
    const id = tasks.find((task) => task.service === service && task.node === node && !claimed.has(task.id))?.id;
    if (id !== undefined) claimed.add(id);
    return id;
  };
}

/** The swarm as it would be without moves that have been made, and those of them that can still be traced. */
export function undoneOnPaper(snapshot: Snapshot, done: readonly Move[]): { snapshot: Snapshot; undone: Relocation[] } {
  const claim = taskClaimer(snapshot);
  const undone = done.flatMap((move) => {
    const task = snapshot.nodes.some((node) => node.id === move.from) ? claim(move.service, move.to) : undefined;
    return task === undefined ? [] : { ...move, task };
  });
  const sources = new Map(undone.map((move) => [move.task, move.from]));
  const tasks = snapshot.tasks.map((task) => ({ ...task, node: sources.get(task.id) ?? task.node }));
  return { snapshot: { ...snapshot, tasks }, undone };
}

/** Starting a task burns CPU, and in a short window of load a plan's first moves would so refuse its last. */
export function withCpuOf(earlier: Snapshot, snapshot: Snapshot): Snapshot {
  const keyOf = ({ service, slot, node }: Task): string => `${slot || node} ${service}`;
  const ofTask = new Map(earlier.tasks.map((task) => [keyOf(task), task.cpu]));
  const ofNode = new Map(earlier.nodes.map(({ id, outside }) => [id, outside.cpu]));
  return {
    ...snapshot,
    tasks: snapshot.tasks.map((task) => ({ ...task, cpu: ofTask.get(keyOf(task)) ?? task.cpu })),
    nodes: snapshot.nodes.map((node) => ({
      ...node,
      outside: { ...node.outside, cpu: ofNode.get(node.id) ?? node.outside.cpu },
    })),
  };
}

/**
 * Judges the rest of a plan on fresh state, and says how to make its next move.
 * The rules compare with the swarm "before the plan", so the moves that are `done` are first undone on paper.
 */
export function recheck(snapshot: Snapshot, done: readonly Move[], rest: readonly Move[]): Recheck {
  const hostname = (id: string): string => snapshot.nodes.find((node) => node.id === id)?.hostname ?? id;
  const fault = (move: Move, reason: string): Recheck => ({
    fault: `${move.service} cannot move from ${hostname(move.from)} to ${hostname(move.to)}: ${reason}`,
  });
  const { snapshot: before, undone } = undoneOnPaper(snapshot, done);
  const claim = taskClaimer(
    snapshot,
    undone.map((move) => move.task),
  );
  const coming: Relocation[] = [];
  for (const move of rest) {
    const task = claim(move.service, move.from);
    if (task === undefined) return fault(move, "it has no replica there");
    coming.push({ ...move, task });
  }
  const [first] = judge(before, [...undone, ...coming], Infinity, undone.length);
  if (first) {
    const reason = blockerText(first);
    return first.move === undefined ? { fault: reason } : fault(rest[first.move - undone.length]!, reason);
  }

  const next = rest[0]!;
  const service = snapshot.services.find(({ name }) => name === next.service)!;
  const method = moveMethod(service, snapshot.tasks.filter((task) => task.service === service.name).length);
  if (next.method !== undefined && next.method !== method) return fault(next, `it would now move by ${method}`);
  const mayRerun = label(service, "move") !== undefined;
  return { serviceId: service.id ?? service.name, method, mayRerun, settles: service.healthCheck !== true };
}
