import type { LiveService, LiveTask } from "../../../cluster/swarm.js";
import { hasCrashed } from "../slots.js";

/** Whether Swarm replaces a task that a drain stops. It treats that as a restart, under the service's restart policy. */
export type Comeback = "yes" | "never" | "used-up" | "unsure";

type Policy = Pick<LiveService, "restartCondition" | "restartMaxAttempts" | "updatedAt">;

/**
 * The leader counts a slot's restarts in memory, and starts again with each version of the spec. The API shows neither,
 * so the count is read from the slot's earlier tasks, of which Swarm keeps enough for that.
 */
export function comebackOf(
  { restartCondition, restartMaxAttempts, updatedAt }: Policy,
  task: LiveTask,
  tasks: readonly LiveTask[],
  { windowMs = 0, now }: { windowMs?: number; now: number },
): Comeback {
  if (restartCondition === "none") return "never";
  if (!restartMaxAttempts) return "yes";
  const slot = tasks
    .filter((other) => (task.slot ? other.slot === task.slot : other.nodeId === task.nodeId))
    .filter((other) => other.createdAt <= task.createdAt)
    .toSorted((a, b) => b.createdAt - a.createdAt);
  const successions = slot
    .slice(1)
    .map((before, index) => ({ before, after: slot[index]! }))
    .filter(({ after }) => windowMs === 0 || after.createdAt > now - windowMs);
  if (successions.length < restartMaxAttempts) return "yes";
  const areRestarts = successions.slice(0, restartMaxAttempts).every(({ before, after }) => {
    // With no write to the service since `before`, nothing but a restart can have replaced it.
    return before.createdAt >= updatedAt || (hasCrashed(before) && (after === task || task.createdAt < updatedAt));
  });
  return areRestarts ? "used-up" : "unsure";
}
