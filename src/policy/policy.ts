import { groupBy } from "../base/collections.js";
import { nameList, percent, plural, shellWord } from "../base/text.js";
import { formatDuration, HOUR } from "../base/units.js";
import type { Blocker } from "../cluster/blocker.js";
import { label } from "../cluster/labels.js";
import { BY_DIGEST, imageVerdict, whyImageIsUnknown } from "../cluster/likeness.js";
import { moveMethod, movesWithData } from "../cluster/pins.js";
import { isOpen } from "../cluster/placement.js";
import type { Plan } from "../cluster/plan.js";
import { LINGERING, outrunsItsProxy } from "../cluster/polling-proxy.js";
import { type GoalMix, goalName } from "../cluster/scores.js";
import type { Service, Snapshot, Task } from "../cluster/snapshot.js";
import type { Settings } from "../config/settings.js";

/** Whether to act now, with nobody watching. Each `why` function gives its reason against, or nothing. */

export type Policy = Settings["policy"];

export type Past = {
  /** Moves and failed attempts, by any actor on any manager, oldest first. */
  moves: readonly { service: string; from: string; at: number; ok: boolean }[];
  /** When its owner last changed each service, by name. */
  deployedAt: ReadonlyMap<string, number>;
};

const LEAST_HOURLY_CAP = 20;

function* policyBlockers(
  service: Service,
  tasks: readonly Task[],
  past: Past,
  policy: Policy,
  now: number,
): Generator<Blocker> {
  const since = (at: number): number => Math.max(0, now - at);
  const last = past.moves.findLast((move) => move.service === service.name);
  if (last && since(last.at) < policy.serviceCooldown)
    yield {
      code: "cooldown",
      reason: `${last.ok ? "moved" : "failed to move"} ${formatDuration(since(last.at))} ago`,
      remedy: "wait for policy.serviceCooldown",
      until: last.at + policy.serviceCooldown,
    };
  const deployedAt = past.deployedAt.get(service.name);
  if (deployedAt !== undefined && since(deployedAt) < policy.deployCooldown)
    yield {
      code: "cooldown",
      reason: `deployed ${formatDuration(since(deployedAt))} ago`,
      remedy: "wait for policy.deployCooldown",
      until: deployedAt + policy.deployCooldown,
    };
  if (tasks.length === 1 && service.healthCheck === false && moveMethod(service, 1) === "overlap")
    yield {
      code: "no-health-check",
      reason: "one replica and no health check, so it could be down unseen",
      remedy: "add a health check",
    };
  if (tasks.length > 1 && service.healthCheck === false && label(service, "move") === undefined)
    yield {
      code: "no-health-check",
      reason: "no health check, so nothing would show that its new task serves",
      remedy: `add a health check, or: swarmopt set ${shellWord(service.name)} move=overlap`,
    };
  if (outrunsItsProxy(service) && label(service, "move") === undefined)
    yield {
      code: "polling-proxy",
      reason: `${service.polledBy} would call the old task until it next polls`,
      remedy: LINGERING,
    };
}

/** Holds a service whose tag might be other code on one of the nodes. */
export function unknownImageBlocker(service: Service, nodeIds: readonly string[]): Blocker | undefined {
  if (!service.imageCheck || !nodeIds.some((id) => imageVerdict(service, id) === "unknown")) return undefined;
  return { code: "unknown-image", reason: whyImageIsUnknown(service), remedy: BY_DIGEST };
}

export function withBlockers(
  snapshot: Snapshot,
  blockersOf: (service: Service, tasks: Task[]) => Iterable<Blocker>,
): Snapshot {
  const tasksOf = groupBy(snapshot.tasks, (task) => task.service);
  const services = snapshot.services.map((service) => ({
    ...service,
    holds: [...service.holds, ...blockersOf(service, tasksOf.get(service.name) ?? [])],
  }));
  return { ...snapshot, services };
}

/** Emptying or refilling a node moves data only when asked to, even with `move=with-data`: each such move is downtime. */
export function withDataHeld(snapshot: Snapshot): Snapshot {
  return withBlockers(snapshot, (service) =>
    movesWithData(service) ? [{ code: "data", reason: "it has local data" }] : [],
  );
}

/** Holds the services that only a person should move just now. */
export function withPolicyBlockers(snapshot: Snapshot, past: Past, policy: Policy, now: number): Snapshot {
  const open = snapshot.nodes.filter(isOpen).map(({ id }) => id);
  return withBlockers(snapshot, (service, tasks) => [
    ...policyBlockers(service, tasks, past, policy, now),
    ...[unknownImageBlocker(service, open) ?? []].flat(),
  ]);
}

/** Holds the services of which a task is too new to be known, so that one such task does not stop all work. */
export function withUnmeasuredBlocked(snapshot: Snapshot): Snapshot {
  const open = new Set(snapshot.nodes.filter(isOpen).map((node) => node.id));
  return withBlockers(snapshot, (_, tasks) =>
    tasks.some((task) => open.has(task.node) && task.data !== "measured")
      ? [{ code: "unmeasured", reason: "a replica has too little history", remedy: "wait for load.minHistory" }]
      : [],
  );
}

const DATA_FAULTS = {
  estimated: [
    "only estimated",
    "Run swarmopt agent there (in a container, with agent.hostRoot), or give the node the label swarmopt.enable=false",
  ],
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

/** By default the cap grows with the swarm: a move an hour for each node. */
function hourlyCap(policy: Policy, nodes: number): number {
  return policy.maxMovesPerHour ?? Math.max(LEAST_HOURLY_CAP, nodes);
}

export function movesLeftThisHour(past: Past, policy: Policy, now: number, nodes = 0): number {
  return Math.max(0, hourlyCap(policy, nodes) - past.moves.filter((move) => now - move.at < HOUR).length);
}

export function whyResting(past: Past, policy: Policy, now: number, nodes = 0): string | undefined {
  if (movesLeftThisHour(past, policy, now, nodes) === 0)
    return `The cap of ${plural(hourlyCap(policy, nodes), "move")} an hour is reached (policy.maxMovesPerHour).`;
  const since = Math.max(0, now - Math.max(...past.moves.map((move) => move.at)));
  return since < policy.cooldown ? `The last move was ${formatDuration(since)} ago (policy.cooldown).` : undefined;
}

/** Keeps each service off the nodes that it left lately. That binds all its replicas, as Swarm picks which one goes. */
export function withReturnsBarred(snapshot: Snapshot, past: Past, policy: Policy, now: number): Snapshot {
  const recent = past.moves.filter((move) => move.ok && now - move.at < policy.returnCooldown);
  const departures = groupBy(recent, (move) => move.service);
  const services = snapshot.services.map((service) => {
    const bars = departures.get(service.name)?.map(({ from, at }): [string, Blocker] => {
      const reason = `it left that node ${formatDuration(Math.max(0, now - at))} ago`;
      return [
        from,
        { code: "cooldown", reason, remedy: "wait for policy.returnCooldown", until: at + policy.returnCooldown },
      ];
    });
    return bars ? { ...service, barredTo: { ...Object.fromEntries(bars), ...service.barredTo } } : service;
  });
  return { ...snapshot, services };
}

/** The open nodes that run no replicated service. */
export function emptyNodes({ nodes, services, tasks }: Snapshot): Set<string> {
  const scheduled = new Set(services.filter(({ mode }) => mode === "replicated").map(({ name }) => name));
  const occupied = new Set(tasks.filter((task) => scheduled.has(task.service)).map((task) => task.node));
  return new Set(nodes.filter((node) => isOpen(node) && !occupied.has(node.id)).map((node) => node.id));
}

export function needsACause({ trigger }: Policy, goal: GoalMix): boolean {
  return trigger === "hot-or-empty" || (trigger === "auto" && goalName(goal) === "balance");
}

export function whyGainIsTooSmall(plan: Plan, policy: Policy): string | undefined {
  if (plan.gain >= policy.minPlanGain) return undefined;
  return `The plan gains ${percent(plan.gain)}, less than ${percent(policy.minPlanGain)} (policy.minPlanGain).`;
}
