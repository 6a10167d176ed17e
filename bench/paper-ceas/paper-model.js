import { groupBy, sum } from "../../dist/base/collections.js";

/** w, the execution cost of one replica. */
export const REPLICA_LOAD = 10;

const harmonics = [0];

function harmonic(terms) {
  while (harmonics.length <= terms) harmonics.push(harmonics.at(-1) + 1 / harmonics.length);
  return harmonics[terms];
}

/** Eq. 1, summed over nodes with these whole loads ϑ, whose total is Θ. */
function unevenness(loads) {
  const total = sum(loads);
  const whole = harmonic(total + 1);
  return loads.reduce((squares, load) => squares + (whole - harmonic(total - load)) ** 2, 0);
}

/** Eq. 4. For each node visited: the service's replicas there, and those of the other services. */
export function mappingCost(domainsUsed, own, others) {
  const alone = own.map((replicas) => replicas * REPLICA_LOAD);
  const joint = alone.map((load, hop) => load + Math.round(others[hop] * REPLICA_LOAD));
  return (unevenness(alone) * unevenness(joint)) / domainsUsed;
}

/** A total split as evenly as whole numbers allow. */
function evenly(total, parts) {
  return Array.from({ length: parts }, (_, part) => Math.floor((total + part) / parts));
}

/** No mapping of a service over a whole region costs less, beside so many replicas of other services. */
export function leastCost({ nodes, domains }, replicas, others) {
  const alone = evenly(replicas, nodes.length).map((count) => count * REPLICA_LOAD);
  const joint = evenly((replicas + others) * REPLICA_LOAD, nodes.length);
  return (unevenness(alone) * unevenness(joint)) / Math.min(replicas, domains.length);
}

export function regionOf({ domainOf }, nodes = [...domainOf.keys()]) {
  return { nodes, domains: [...groupBy(nodes, (node) => domainOf[node]).values()] };
}

export function domainsUsed({ domainOf }, hosts) {
  return new Set(hosts.map((node) => domainOf[node])).size;
}

/** Rule φ1: the replicas are in as many domains as they can be. */
export function isDispersed(network, hosts, domains) {
  return domainsUsed(network, hosts) === Math.min(hosts.length, domains);
}

/** Rule φ2: no two replicas share a node. */
export function isUncollocated(hosts) {
  return new Set(hosts).size === hosts.length;
}

/** By node: how many of these replicas it holds. */
export function countsOf({ domainOf }, hosts) {
  const counts = domainOf.map(() => 0);
  for (const node of hosts) counts[node]++;
  return counts;
}

/** Eq. 4 over every node, as a multiple of `leastCost` so that each service counts alike. The mean of the services. */
export function deploymentCost(network, deployment) {
  const region = regionOf(network);
  const all = countsOf(network, deployment.flat());
  const costs = deployment.map((hosts) => {
    const own = countsOf(network, hosts);
    const others = all.map((count, node) => count - own[node]);
    return mappingCost(domainsUsed(network, hosts), own, others) / leastCost(region, hosts.length, sum(others));
  });
  return sum(costs) / costs.length;
}
