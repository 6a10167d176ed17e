import { groupBy, mean, sum } from "../../base/collections.js";
import { servicesOf } from "../../cluster/application.js";
import { type Allocation, eachResource, type Observation, type ObservedApplication, type Resources } from "../types.js";
import type { NodeLoad, Tenant } from "./node-load.js";

/** Work outside the applications never takes all of a node from them: they can always compete for it. */
const LEAST_ROOM = 0.25;

export function totalUse(tenants: readonly Tenant[]): Resources {
  return eachResource((resource) => sum(tenants.map(({ use }) => use[resource])));
}

/** What a node has for `members`: all that other work leaves. */
export function roomFor(members: readonly Tenant[], { capacity, use }: NodeLoad): Resources {
  const own = totalUse(members);
  return eachResource((resource) =>
    Math.max(LEAST_ROOM * capacity[resource], capacity[resource] - Math.max(0, use[resource] - own[resource])),
  );
}

/** The nodes' load as AlphaR sees it: by service, against one budget. `inForce` is the decision that it ran under. */
export function observationOf(
  applications: ObservedApplication[],
  nodes: readonly NodeLoad[],
  inForce?: Allocation,
): Observation {
  const names = new Set(applications.flatMap(servicesOf));
  const hosts = nodes
    .map((node) => ({ node, members: node.tenants.filter(({ service }) => names.has(service)) }))
    .filter(({ members }) => members.length > 0);
  const rooms = hosts.map(({ node, members }) => roomFor(members, node));
  const tenants = groupBy(
    hosts.flatMap(({ members }) => members),
    ({ service }) => service,
  );
  const services = [...tenants].map(([service, own]) => {
    const waits = own.flatMap(({ waiting }) => waiting ?? []);
    const waiting = waits.length > 0 ? mean(waits) : undefined;
    return [service, { use: totalUse(own), waiting, allocation: inForce?.get(service)?.amount }] as const;
  });
  return {
    applications,
    services: new Map(services),
    budget: eachResource((resource) => sum(rooms.map((room) => room[resource]))),
  };
}
