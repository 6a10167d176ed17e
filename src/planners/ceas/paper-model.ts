import { groupBy, sum } from "../../base/collections.js";
import type { Region } from "./ant.js";

/** The paper's own problem: services of so many equal replicas, to be placed on nodes that each lie in a domain. */
export type Network = { domainOf: readonly number[]; services: readonly number[] };

/** For each service, the node of each replica. */
export type Deployment = number[][];

/** w, the execution cost of one replica. */
export const REPLICA_LOAD = 10;

const harmonics = [0];

function harmonic(terms: number): number {
  while (harmonics.length <= terms) harmonics.push(harmonics.at(-1)! + 1 / harmonics.length);
  return harmonics[terms]!;
}

/** Eq. 1, summed over nodes with these whole loads ϑ, whose total is Θ. */
function unevenness(loads: readonly number[]): number {
  const total = sum(loads);
  const whole = harmonic(total + 1);
  return loads.reduce((squares, load) => squares + (whole - harmonic(total - load)) ** 2, 0);
}

/** Eq. 4. For each node visited: the service's replicas there, and those of the other services. */
export function mappingCost(domainsUsed: number, own: readonly number[], others: readonly number[]): number {
  const alone = own.map((replicas) => replicas * REPLICA_LOAD);
  const joint = alone.map((load, hop) => load + Math.round(others[hop]! * REPLICA_LOAD));
  return (unevenness(alone) * unevenness(joint)) / domainsUsed;
}

/** A total split as evenly as whole numbers allow. */
function evenly(total: number, parts: number): number[] {
  return Array.from({ length: parts }, (_, part) => Math.floor((total + part) / parts));
}

/** No mapping of a service over a whole region costs less, beside so many replicas of other services. */
export function leastCost({ nodes, domains }: Region, replicas: number, others: number): number {
  const alone = evenly(replicas, nodes.length).map((count) => count * REPLICA_LOAD);
  const joint = evenly((replicas + others) * REPLICA_LOAD, nodes.length);
  return (unevenness(alone) * unevenness(joint)) / Math.min(replicas, domains.length);
}

export function regionOf({ domainOf }: Network, nodes: readonly number[] = [...domainOf.keys()]): Region {
  return { nodes, domains: [...groupBy(nodes, (node) => domainOf[node]).values()] };
}

export function domainsUsed({ domainOf }: Network, hosts: readonly number[]): number {
  return new Set(hosts.map((node) => domainOf[node])).size;
}

/** Rule φ1: the replicas are in as many domains as they can be. */
export function isDispersed(network: Network, hosts: readonly number[], domains: number): boolean {
  return domainsUsed(network, hosts) === Math.min(hosts.length, domains);
}

/** Rule φ2: no two replicas share a node. */
export function isUncollocated(hosts: readonly number[]): boolean {
  return new Set(hosts).size === hosts.length;
}

/** By node: how many of these replicas it holds. */
export function countsOf({ domainOf }: Network, hosts: readonly number[]): number[] {
  const counts = domainOf.map(() => 0);
  for (const node of hosts) counts[node]!++;
  return counts;
}

/** Eq. 4 over every node, as a multiple of `leastCost` so that each service counts alike. The mean of the services. */
export function deploymentCost(network: Network, deployment: Deployment): number {
  const region = regionOf(network);
  const all = countsOf(network, deployment.flat());
  const costs = deployment.map((hosts) => {
    const own = countsOf(network, hosts);
    const others = all.map((count, node) => count - own[node]!);
    return mappingCost(domainsUsed(network, hosts), own, others) / leastCost(region, hosts.length, sum(others));
  });
  return sum(costs) / costs.length;
}
