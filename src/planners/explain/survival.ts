import { groupBy } from "../../base/collections.js";
import { labelValue } from "../../cluster/constraints.js";
import { keepsData } from "../../cluster/pins.js";
import type { Node, Service, Snapshot, Task } from "../../cluster/snapshot.js";
import { cannotAllFit, type Claim, type Pending, pendingOf, slots } from "./fit.js";
import { Scheduler, type SchedulerFacts } from "./scheduler.js";

export type Domain = { place: string; kind: "node" | "zone" | "nodes"; members: Node[] };

/** Why replicas would not come back. */
export type Cause = "quorum" | "restart-policy" | "global" | "no-room" | "order" | "path";

/** What the loss of some nodes does to a service that has replicas there. */
export type Casualty = {
  service: Service;
  lost: number;
  /** Its replicas on other nodes. */
  left: number;
  /** The tasks that Swarm would replace, and what they would ask for. */
  replaced: Task[];
  claim: Claim;
  /** How many of the lost replicas would not run again. */
  missing: Pending;
  cause?: Cause;
  /**
   * `down`: no replica runs. `without-data`: one restarts without its local data. `short`: it runs with fewer replicas.
   * `restarts`: all come back. `stops`: a global service's task goes with its node, as it should.
   */
  outcome: "down" | "may-be-down" | "without-data" | "short" | "may-be-short" | "restarts" | "stops";
};

export type Loss = Domain & {
  keepsQuorum: boolean;
  /** Whether Swarm places every task that it replaces: in any order, in some orders at best, or in none. */
  fit: "yes" | "maybe" | "no";
  casualties: Casualty[];
};

const ZONE_LABEL = /(^|[./_-])(zone|az|region|datacenter|dc|rack|site)$/i;

/** Shared by all nodes, and counted in steps so that a swarm always gets the same answer. */
const SEARCH_STEPS = 5_000_000;

/** Each node that is up, and each zone of several nodes that is not the whole swarm. */
export function failureDomains({ nodes: all, services }: Snapshot): Domain[] {
  const nodes = all.filter(({ state }) => state !== "down");
  const named = nodes.flatMap((node) => Object.keys(node.labels)).filter((key) => ZONE_LABEL.test(key));
  const keys = new Set([
    ...named.map((key) => `node.labels.${key}`),
    ...services.flatMap((service) => service.preferences),
  ]);
  const zones = [...keys].flatMap((key) =>
    [...groupBy(nodes, (node) => labelValue(node, key))].flatMap(([value, members]): Domain[] =>
      value && members.length > 1 && members.length < nodes.length
        ? [{ place: `${key.replace(/^\w+\.labels\./, "")}=${value}`, kind: "zone", members }]
        : [],
    ),
  );
  return [...nodes.map((node): Domain => ({ place: node.hostname, kind: "node", members: [node] })), ...zones];
}

function outcomeOf({ service, lost, left, missing }: Omit<Casualty, "outcome">): Casualty["outcome"] {
  if (service.mode.startsWith("global")) return left > 0 || service.mode === "global-job" ? "stops" : "down";
  if (missing.least < lost && keepsData(service)) return "without-data";
  if (left === 0 && missing.most === lost) return missing.least === lost ? "down" : "may-be-down";
  return missing.least > 0 ? "short" : missing.most > 0 ? "may-be-short" : "restarts";
}

/** What Swarm does by itself when these nodes are switched off. */
export function lossOf(scheduler: Scheduler, domain: Domain): Loss {
  const { placement, free, facts } = scheduler;
  const ids = new Set(domain.members.map(({ id }) => id));
  const keepsQuorum = scheduler.keepsQuorum(ids);
  const inside = domain.members.flatMap(({ id }) => scheduler.tasksOn.get(id) ?? []);
  const groups = [...groupBy(inside, (task) => placement.services.get(task.service)!)].map(([service, tasks]) => {
    const isReplaced = keepsQuorum && !service.mode.startsWith("global") && service.restartCondition !== "none";
    const replaced = isReplaced ? tasks : [];
    return { service, lost: tasks.length, replaced, claim: scheduler.claim(service, replaced.length, ids) };
  });
  const claims = groups.map(({ claim }) => claim).filter(({ count }) => count > 0);
  const steps = SEARCH_STEPS / Math.max(5, scheduler.nodes.length);
  const pending = new Map(pendingOf(free, claims, { steps }).map((each, index) => [claims[index]!, each]));

  const casualties = groups.map((group): Casualty => {
    const { service, lost, replaced, claim } = group;
    const { least, most } = pending.get(claim) ?? { least: 0, most: 0 };
    const dropped = lost - replaced.length;
    const unsure = replaced.filter(({ id }) => facts.lastAttempts?.has(id)).length;
    const missing = { least: dropped + least, most: Math.min(lost, dropped + most + unsure) };
    const causeOf = (): Cause | undefined => {
      if (service.mode.startsWith("global")) return "global";
      if (!keepsQuorum) return "quorum";
      if (least > 0) return "no-room";
      if (dropped + unsure > 0) return "restart-policy";
      if (most === 0) return undefined;
      const confirmed = free.reduce((total, node, index) => total + slots(node, claim.needs, claim.sure[index]!), 0);
      return confirmed < claim.count ? "path" : "order";
    };
    const casualty = { ...group, left: placement.replicas(service.name) - lost, missing, cause: causeOf() };
    return { ...casualty, outcome: outcomeOf(casualty) };
  });
  const fitOf = (): Loss["fit"] => {
    const ranges = [...pending.values()];
    if (!keepsQuorum) return "no";
    if (ranges.every(({ most }) => most === 0)) return "yes";
    return cannotAllFit(free, claims, { steps }) ? "no" : "maybe";
  };
  return { ...domain, keepsQuorum, fit: fitOf(), casualties };
}

/**
 * `data`: it would come back without its data. `stranded`: it would stay down, or may if `isCertain` is false.
 * `gap`: it is down until Swarm restarts it.
 */
export type Exposure = {
  service: string;
  place: string;
  harm: "data" | "stranded" | "gap";
  isCertain: boolean;
  cause?: Cause;
};

function harmOf({ service, left, outcome }: Casualty): Exposure["harm"] | undefined {
  if (service.mode.endsWith("job")) return undefined;
  if (outcome === "without-data") return "data";
  if (outcome === "down" || outcome === "may-be-down") return "stranded";
  return left === 0 ? "gap" : undefined;
}

const gravity = ({ harm, isCertain }: Exposure): number => ({ gap: 0, data: 1, stranded: isCertain ? 3 : 2 })[harm];

/** The services that one node or zone would take with it. A zone is named only where losing it is worse than losing a node. */
export function exposures(snapshot: Snapshot, facts?: SchedulerFacts): Exposure[] {
  const scheduler = new Scheduler(snapshot, facts);
  const found = new Map<string, Exposure[]>();
  for (const domain of failureDomains(snapshot))
    for (const casualty of lossOf(scheduler, domain).casualties) {
      const harm = harmOf(casualty);
      if (!harm) continue;
      const { service, outcome, cause } = casualty;
      const exposure = {
        service: service.name,
        place: domain.place,
        harm,
        isCertain: outcome !== "may-be-down",
        cause,
      };
      const known = found.get(service.name) ?? [];
      if (known.every((other) => gravity(other) < gravity(exposure))) found.set(service.name, [...known, exposure]);
    }
  return [...found.values()].flat();
}
