import { groupBy } from "../../base/collections.js";
import { MINUTE } from "../../base/units.js";
import { isServing, type LiveTask } from "../../cluster/swarm.js";

/** What a service's tasks say about a move. Swarm's `UpdateStatus` says too little, too late. */

/** Swarm waits this long for a task to stop, and then starts its replacement regardless. */
export const SWARM_STOP_WAIT = MINUTE;

const ENDED = new Set(["complete", "shutdown", "failed", "rejected", "remove", "orphaned"]);
const CRASHED = new Set(["complete", "failed", "rejected", "orphaned"]);

export const hasEnded = (task: LiveTask): boolean => ENDED.has(task.state);
export const hasCrashed = (task: LiveTask): boolean => CRASHED.has(task.state);
/** Whether Swarm still counts on the task, whatever its real state. */
export const isWanted = (task: LiveTask): boolean => !ENDED.has(task.desiredState);
export const isUnplaceable = (task: LiveTask): boolean =>
  isWanted(task) && task.state === "pending" && task.error !== undefined;

export type Progress = {
  /** Every task of the slot that Swarm chose. */
  slot: LiveTask[];
  /** The task to be replaced, unless Swarm has already forgotten it. */
  taken?: LiveTask;
  /** The tasks created to replace it, oldest first. */
  attempts: LiveTask[];
  /** The attempt that serves in its place. */
  successor?: LiveTask;
  fromSource: boolean;
};

/** Undefined until Swarm has chosen a slot. */
export function progressOf(
  { id, leaving }: { id: string; leaving: readonly { id: string; slot: number }[] },
  tasks: readonly LiveTask[],
): Progress | undefined {
  const byAge = tasks.toSorted((a, b) => a.createdAt - b.createdAt);
  const slots = groupBy(byAge, (task) => task.slot);
  const touched = new Set(byAge.filter((task) => task.tag === id).map((task) => task.slot));
  const candidates = [...touched].map((number): Progress => {
    const slot = slots.get(number)!;
    const attempts = slot.filter((task) => task.tag === id);
    const source = leaving.find((task) => task.slot === number);
    const taken = source ? slot.find((task) => task.id === source.id) : slot[slot.indexOf(attempts[0]!) - 1];
    const successor = taken && isServing(taken) ? undefined : attempts.find(isServing);
    return { slot, taken, attempts, successor, fromSource: source !== undefined };
  });
  // A replica that crashes meanwhile is replaced under our placement too, but it is not the one being moved.
  const replaced = candidates.filter(({ taken }) => !taken || !hasCrashed(taken));
  return (
    replaced.find(({ fromSource }) => fromSource) ??
    candidates.find(({ fromSource }) => fromSource) ??
    replaced.find(({ taken }) => taken !== undefined)
  );
}

/** The move's replacements that share a slot with a serving task. A plain restore would keep one of the two at random. */
export function rivalsOf(moveId: string, tasks: readonly LiveTask[]): LiveTask[] {
  const held = new Set(tasks.filter((task) => task.tag !== moveId && isServing(task)).map((task) => task.slot));
  return tasks.filter((task) => task.tag === moveId && isWanted(task) && held.has(task.slot));
}

/** The nodes that hold a wanted task. */
export function hostsOf(tasks: readonly LiveTask[]): Set<string> {
  return new Set(tasks.filter(isWanted).flatMap((task) => task.nodeId ?? []));
}
