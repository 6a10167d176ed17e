import { groupBy } from "../../base/collections.js";
import { labelValue } from "../../cluster/constraints.js";
import { eligibleNodes, equipmentChecker, fairShare } from "../../cluster/eligibility.js";
import { genericRoom } from "../../cluster/gate.js";
import { groupsOf } from "../../cluster/labels.js";
import { likenessChecker } from "../../cluster/likeness.js";
import { bindingMounts, constraintsToMeet, movesWithData, usesDockerSocket } from "../../cluster/pins.js";
import { Placement } from "../../cluster/placement.js";
import type { Node, Service, Snapshot } from "../../cluster/snapshot.js";

/** One spread preference: each node's zone, or -1 where the service's constraints fail. */
export type Zoning = { zoneOf: Int32Array; zones: number };

/** Where a service may go, whatever else runs there. */
export type AllowedNodes = {
  /** The count that arrivals may bring each node to: the least of fair share, replica limit, steering and ports. */
  limit: Uint16Array;
  /** The nodes whose limit is not 0. */
  targets: Int32Array;
  zonings: Zoning[];
};

export const NOWHERE: AllowedNodes = { limit: new Uint16Array(), targets: new Int32Array(), zonings: [] };

function remembered<T>(cache: Map<string, T>, key: unknown, make: () => T): T {
  const text = JSON.stringify(key);
  if (!cache.has(text)) cache.set(text, make());
  return cache.get(text)!;
}

function fixedPorts(service: Service): string[] {
  return service.hostPorts.filter(({ port }) => port !== 0).map(({ port, protocol }) => `port ${port}/${protocol}`);
}

function zoningOf(nodes: readonly Node[], eligible: ReadonlySet<Node>, key: string): Zoning {
  const zones = new Map<string, number>();
  const zoneOf = Int32Array.from(nodes, (node) => {
    if (!eligible.has(node)) return -1;
    const value = labelValue(node, key) ?? "";
    if (!zones.has(value)) zones.set(value, zones.size);
    return zones.get(value)!;
  });
  return { zoneOf, zones: zones.size };
}

/** Thousands of services have a few dozen such sets between them, so equal ones are worked out once. `hosts` has an entry for each replica. */
export function allowedNodesFinder(snapshot: Snapshot): (service: Service, hosts: readonly Node[]) => AllowedNodes {
  const { nodes } = snapshot;
  let placement: Placement | undefined;
  const genericLimit = (service: Service, node: Node): number => {
    if (!service.genericResources) return Infinity;
    placement ??= new Placement(snapshot);
    return placement.count(service.name, node.id) + genericRoom(placement, service, node);
  };
  const eligibles = new Map<string, Set<Node>>();
  const limits = new Map<string, Omit<AllowedNodes, "zonings">>();
  const zonings = new Map<string, Zoning>();
  return (service, hosts) => {
    const constraints = constraintsToMeet(service);
    const { platforms, plugins, preferences, imageCheck, genericResources } = service;
    // The set is the same for all replicas, so one that must stay keeps the others too.
    if (service.barredFrom) return NOWHERE;
    const barred = Object.keys(service.barredTo ?? {});
    const replicas = hosts.length;
    const eligible = remembered(eligibles, constraints, () => new Set(eligibleNodes(nodes, service)));
    const most = Math.min(
      Math.ceil(replicas / 2),
      service.maxReplicasPerNode || Infinity,
      fixedPorts(service).length > 0 ? 1 : 2 ** 15 - 1,
    );
    const paths = bindingMounts(service).flatMap(({ availableOn }) => (availableOn ? [availableOn] : []));
    const kinds = new Set(
      hosts.map(({ platform, role }) => JSON.stringify([platform, usesDockerSocket(service) && role])),
    );
    const likeness = [[...kinds].sort(), imageCheck, movesWithData(service), genericResources && service.name];
    const room = remembered(limits, [constraints, platforms, plugins, paths, likeness, barred, replicas, most], () => {
      const share = fairShare([...eligible], replicas);
      const lacks = equipmentChecker(service);
      const differs = likenessChecker(service, [...new Set(hosts)]);
      const limit = new Uint16Array(nodes.length);
      const targets: number[] = [];
      nodes.forEach((node, index) => {
        if (!eligible.has(node) || lacks(node) || differs(node) || barred.includes(node.id)) return;
        limit[index] = Math.min(most, share(node), genericLimit(service, node));
        if (limit[index] > 0) targets.push(index);
      });
      return { limit, targets: Int32Array.from(targets) };
    });
    const zoning = (key: string): Zoning =>
      remembered(zonings, [constraints, key], () => zoningOf(nodes, eligible, key));
    return { limit: room.limit, targets: room.targets, zonings: preferences.map(zoning) };
  };
}

/** For each service, the groups of two or more services that have one of its keys. */
export function sharedGroups(services: readonly Service[], keysOf: (service: Service) => string[]): number[][][] {
  const memberships = services.flatMap((service, index) =>
    [...new Set(keysOf(service))].map((key) => ({ key, index })),
  );
  const groups = services.map((): number[][] => []);
  for (const group of groupBy(memberships, ({ key }) => key).values()) {
    const members = group.map(({ index }) => index);
    if (members.length > 1) for (const member of members) groups[member]!.push(members);
  }
  return groups;
}

/**
 * What two services cannot both have on one node. They could share a generic resource, but each one's limit counts on
 * all that is free of it.
 */
export function exclusiveClaims(service: Service): string[] {
  const generic = (service.genericResources ?? []).map(({ kind }) => `generic ${kind}`);
  return [...fixedPorts(service), ...generic, ...groupsOf(service, "apart").map((group) => `apart ${group}`)];
}
