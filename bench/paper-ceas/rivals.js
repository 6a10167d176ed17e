// The baselines on the CEAS paper's problem. Each gives a deployment for a network.
import { BASELINES_FROM_SCRATCH } from "../baselines/from-scratch.js";
import { countsOf, deploymentCost } from "./paper-model.js";

/** The same problem in the terms that the shared baselines take. Their rules keep φ2, and they know of no domains. */
function applicationOf({ domainOf, services }) {
  return {
    services: services.map((scale) => ({ requests: scale, scale, cpu: 1, storage: 1 })),
    calls: [],
    nodes: domainOf.map(() => ({ cpu: 100, storage: 100, failureRate: 0.01 })),
    distances: domainOf.map((one) => domainOf.map((other) => (one === other ? 1 : 4))),
  };
}

const shared = (name) => (network, random) =>
  BASELINES_FROM_SCRATCH[name](applicationOf(network), random, { deadline: Infinity });

/** Gives each replica in turn the node with the least `costOf`. Ties fall at random. */
const oneByOne = (costOf) => (network, random) => {
  const deployment = [];
  for (const replicas of network.services) {
    const hosts = [];
    while (hosts.length < replicas) {
      const nodes = random.shuffle([...network.domainOf.keys()]);
      const costs = nodes.map((node) => costOf(network, deployment, hosts, node));
      hosts.push(nodes[costs.indexOf(Math.min(...costs))]);
    }
    deployment.push(hosts);
  }
  return deployment;
};

/** Swarm with a spread preference on the domain and one replica a node. */
function spreadByDomain(network, deployment, hosts, node) {
  if (hosts.includes(node)) return Infinity;
  const inDomain = hosts.filter((host) => network.domainOf[host] === network.domainOf[node]).length;
  return 1000 * inDomain + countsOf(network, deployment.flat())[node];
}

export const RIVALS = {
  "Greedy on eq. 4": oneByOne((network, placed, hosts, node) => deploymentCost(network, [...placed, [...hosts, node]])),
  "Spread, by domain": oneByOne(spreadByDomain),
  Spread: shared("spread"),
  "Least load": shared("least-load"),
  Multiopt: shared("multiopt"),
  GA_MOCA: shared("ga-moca"),
  Random: shared("random"),
};
