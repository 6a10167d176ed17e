import { groupBy } from "../base/collections.js";
import { nameList, percent, plural } from "../base/text.js";
import { formatDuration, HOUR } from "../base/units.js";
import { moveMethod } from "../cluster/pins.js";
import { isOpen } from "../cluster/placement.js";
import type { Plan } from "../cluster/plan.js";
import { type Hold, RESOURCES, type Service, type Snapshot, type Task } from "../cluster/snapshot.js";
import type { Settings } from "../config/settings.js";

/** Whether to act now, with nobody watching. Each `why` function gives its reason against, or nothing. */

export type Policy = Settings["policy"];

export type Past = {
  /** Moves and failed attempts, by any actor on any manager, oldest first. */
  moves: readonly { service: string; at: number; ok: boolean }[];
  /** When its owner last changed each service, by name. */
  deployedAt: ReadonlyMap<string, number>;
};

function* holdsFor(service: Service, tasks: readonly Task[], past: Past, policy: Policy, now: number): Generator<Hold> {
  const since = (at: number): number => Math.max(0, now - at);
  const last = past.moves.findLast((move) => move.service === service.name);
  if (last && since(last.at) < policy.serviceCooldown)
    yield {
      reason: `${last.ok ? "moved" : "failed to move"} ${formatDuration(since(last.at))} ago`,
      remedy: "wait for policy.serviceCooldown",
    };
  const deployedAt = past.deployedAt.get(service.name);
  if (deployedAt !== undefined && since(deployedAt) < policy.deployCooldown)
    yield { reason: `deployed ${formatDuration(since(deployedAt))} ago`, remedy: "wait for policy.deployCooldown" };
  if (tasks.length === 1 && service.healthCheck === false && moveMethod(service, 1) === "overlap")
    yield { reason: "one replica and no health check, so it could be down unseen", remedy: "add a health check" };
}

function withHolds(snapshot: Snapshot, holdsOf: (service: Service, tasks: Task[]) => Iterable<Hold>): Snapshot {
  const tasksOf = groupBy(snapshot.tasks, (task) => task.service);
  const services = snapshot.services.map((service) => ({
    ...service,
    holds: [...service.holds, ...holdsOf(service, tasksOf.get(service.name) ?? [])],
  }));
  return { ...snapshot, services };
}

/** Holds the services that only a person should move just now. */
export function withPolicyHolds(snapshot: Snapshot, past: Past, policy: Policy, now: number): Snapshot {
  return withHolds(snapshot, (service, tasks) => holdsFor(service, tasks, past, policy, now));
}

/** Holds the services of which a task is too new to be known, so that one such task does not stop all work. */
export function withUnmeasuredHeld(snapshot: Snapshot): Snapshot {
  const open = new Set(snapshot.nodes.filter(isOpen).map((node) => node.id));
  return withHolds(snapshot, (_, tasks) =>
    tasks.some((task) => open.has(task.node) && task.data !== "measured")
      ? [{ reason: "a replica has too little history", remedy: "wait for load.minHistory" }]
      : [],
  );
}

const DATA_FAULTS = {
  estimated: ["only estimated", "Run swarmopt agent there, or give the node the label swarmopt.enable=false"],
  stale: ["stale", "Check swarmopt agent there, and its way to this manager"],
  thin: ["measured too briefly", "Wait until load.minHistory has passed"],
} as const;

export function whyDataIsUnfit({ nodes }: Snapshot): string | undefined {
  for (const [quality, [fault, cure]] of Object.entries(DATA_FAULTS)) {
    const names = nodes.filter((node) => isOpen(node) && node.data === quality).map((node) => node.hostname);
    if (names.length > 0) return `The load of ${nameList(names)} is ${fault}. ${cure}.`;
  }
  return undefined;
}

export function movesLeftThisHour(past: Past, policy: Policy, now: number): number {
  return Math.max(0, policy.maxMovesPerHour - past.moves.filter((move) => now - move.at < HOUR).length);
}

export function whyResting(past: Past, policy: Policy, now: number): string | undefined {
  if (movesLeftThisHour(past, policy, now) === 0)
    return `The cap of ${plural(policy.maxMovesPerHour, "move")} an hour is reached (policy.maxMovesPerHour).`;
  const since = Math.max(0, now - Math.max(...past.moves.map((move) => move.at)));
  return since < policy.cooldown ? `The last move was ${formatDuration(since)} ago (policy.cooldown).` : undefined;
}

/** Whether the plan cools a hot node or fills an empty one. */
function answersANeed(plan: Plan, snapshot: Snapshot, policy: Policy): boolean {
  const scheduled = new Set(snapshot.services.filter(({ mode }) => mode === "replicated").map(({ name }) => name));
  const occupied = new Set(snapshot.tasks.filter((task) => scheduled.has(task.service)).map((task) => task.node));
  const cooled = plan.nodes.some(({ before, after }) =>
    RESOURCES.some((resource) => before[resource] > policy.hot && after[resource] < before[resource]),
  );
  return cooled || plan.moves.some((move) => !occupied.has(move.to));
}

export function whyNotWorthIt(plan: Plan, snapshot: Snapshot, policy: Policy): string | undefined {
  if (plan.moves.length === 0) return "There is nothing to move.";
  const needsACause = policy.trigger === "hot-or-empty" || (policy.trigger === "auto" && plan.goal === "balance");
  if (needsACause && !answersANeed(plan, snapshot, policy))
    return "The plan relieves no hot node and fills no empty one (policy.trigger).";
  if (plan.gain < policy.minPlanGain)
    return `The plan gains ${percent(plan.gain)}, less than ${percent(policy.minPlanGain)} (policy.minPlanGain).`;
  return undefined;
}
