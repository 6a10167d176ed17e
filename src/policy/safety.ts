import { groupBy } from "../base/collections.js";
import { nameList } from "../base/text.js";
import { formatDuration } from "../base/units.js";
import type { Blocker } from "../cluster/blocker.js";
import type { LiveTask } from "../cluster/swarm.js";
import type { Settings } from "../config/settings.js";
import { isWithin } from "../config/time-windows.js";

/** Signs that the swarm, or swarmopt's own work, is not going well. */

type Safety = Settings["safety"];

/** `aborted` marks a move that a signal or a deploy ended, which says nothing of whether moves work. */
export type Attempt = { service: string; at: number; ok: boolean; aborted?: boolean; message?: string };

/** What holds an unattended run back, beyond its policy. A person is not bound by it. */
export type SafetyChecks = {
  /** Something is wrong, and the operator should hear of it. */
  alarm?: Blocker;
  /** Nothing is wrong, but now is not the time. */
  wait?: Blocker;
  /** By service name. */
  holds: Map<string, Blocker>;
};

/** Down and up again is a reboot. A third change is a flap. */
const FLAP_CHANGES = 3;
const LOOP_CRASHES = 2;
const MOST_DOUBLINGS = 5;

export function whyOutsideWindow({ windows }: Safety, now: number): string | undefined {
  if (windows.length === 0 || windows.some((window) => isWithin(window, new Date(now)))) return undefined;
  return `It is outside the maintenance window, ${windows.map((window) => window.text).join(" or ")} (safety.windows).`;
}

/** Moving data means downtime, so unattended it needs a window, where other moves need none. */
export function dataWindowBlocker(
  { data, safety }: Pick<Settings, "data" | "safety">,
  now: number,
): Blocker | undefined {
  const windows = data.windows.length > 0 ? data.windows : safety.windows;
  if (windows.some((window) => isWithin(window, new Date(now)))) return undefined;
  const reason = "unattended, it moves with its data only inside a maintenance window";
  const remedy = windows.length > 0 ? `wait for ${windows.map(({ text }) => text).join(" or ")}` : "set data.windows";
  return { code: "window", reason, remedy };
}

/** `changes` holds a node's hostname for each time that it went down or came up within the trouble window. */
export function whyFlapping(changes: readonly string[], { troubleWindow }: Safety): string | undefined {
  const names = [...groupBy(changes, (name) => name)].flatMap(([name, own]) =>
    own.length >= FLAP_CHANGES ? name : [],
  );
  if (names.length === 0) return undefined;
  return `${nameList(names)} went down and up repeatedly in the last ${formatDuration(troubleWindow)}. Check its network.`;
}

function failureStreak(attempts: readonly Attempt[]): Attempt[] {
  return attempts.slice(attempts.findLastIndex((attempt) => attempt.ok) + 1).filter((attempt) => !attempt.aborted);
}

export function whyHalted(attempts: readonly Attempt[], { maxFailures }: Safety): string | undefined {
  const streak = failureStreak(attempts);
  if (streak.length < maxFailures) return undefined;
  const last = streak.at(-1)!;
  return `Stopped after ${streak.length} failed moves in a row. ${last.message ?? `The last was of ${last.service}.`} Cure that, then run \`swarmopt resume\`.`;
}

export function crashLoopBlocker(
  tasks: readonly LiveTask[],
  { troubleWindow }: Safety,
  now: number,
): Blocker | undefined {
  // A tagged task was started by a move, whose failure is counted as such.
  const crashes = tasks.filter((task) => task.state === "failed" && !task.tag && now - task.changedAt < troubleWindow);
  const loops = [...groupBy(crashes, (task) => task.slot).values()].some((own) => own.length >= LOOP_CRASHES);
  return loops
    ? { code: "crashing", reason: "its tasks keep crashing", remedy: "see docker service ps --no-trunc" }
    : undefined;
}

/** Each failed move in a row, and each plan in a row that did not pay, doubles a service's rest. */
export function backOffBlocker(
  attempts: readonly Attempt[],
  unpaid: number,
  cooldown: number,
  now: number,
): Blocker | undefined {
  const failures = failureStreak(attempts).length;
  const doublings = Math.min(MOST_DOUBLINGS, failures + unpaid);
  const left = (attempts.at(-1)?.at ?? -Infinity) + cooldown * 2 ** doublings - now;
  if (doublings === 0 || left <= 0) return undefined;
  return {
    code: "back-off",
    reason: failures > 0 ? "its moves have been failing" : "its moves have not paid as predicted",
    remedy: `wait ${formatDuration(left)}`,
    until: now + left,
  };
}
