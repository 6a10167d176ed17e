import { Allocator, greedyBounds } from "../paper-aco/paper-model.js";
import { gaMocaFromScratch } from "./ga-moca.js";
import { multioptScore } from "./multiopt.js";

/** Gives each container in turn the allowed node that the rule likes most. Ties fall at random. */
function oneByOne(ruleFor) {
  return (application, random) => {
    const rule = ruleFor(application, random);
    const allocator = new Allocator(application);
    const nodes = random.shuffle([...application.nodes.keys()]);
    for (const [service, { scale }] of application.services.entries())
      for (let container = 0; container < scale; container++) {
        const costOf = rule(service, allocator);
        const allowed = nodes.filter((node) => allocator.allows(service, node));
        if (allowed.length === 0) return undefined;
        const costs = allowed.map(costOf);
        allocator.add(service, allowed[costs.indexOf(Math.min(...costs))]);
      }
    return allocator.allocation;
  };
}

const spread = oneByOne(() => (service, { allocation }) => {
  const all = allocation.flat();
  const count = (hosts, node) => hosts.filter((host) => host === node).length;
  return (node) => count(allocation[service], node) * all.length + count(all, node);
});

/** The least rise in eq. 13, with the node's own load standing in for eq. 2. */
const greedy = oneByOne((application) => {
  const { communication, failures } = greedyBounds(application);
  const containers = application.services.reduce((total, { scale }) => total + scale, 0);
  return (service, allocator) => {
    const { requests, scale } = application.services[service];
    const overheads = allocator.overheads(service);
    return (node) =>
      (overheads[node].placed + overheads[node].expected) / (communication.most - communication.least || 1) +
      allocator.loadWith(service, node) / containers +
      (application.nodes[node].failureRate * requests) / scale / (failures.most - failures.least || 1);
  };
});

const multiopt = oneByOne(({ services, nodes, calls }) => (service, allocator) => {
  const { requests, scale, cpu, storage } = services[service];
  const peers = calls
    .filter(({ consumer, provider }) => consumer === service || provider === service)
    .map(({ consumer, provider }) => allocator.allocation[consumer === service ? provider : consumer]);
  return (node) =>
    -multioptScore({
      cpu: allocator.cpu[node] / nodes[node].cpu,
      memory: allocator.storage[node] / nodes[node].storage,
      neededCpu: (requests * cpu) / scale / nodes[node].cpu,
      neededMemory: (requests * storage) / scale / nodes[node].storage,
      related: peers.filter((hosts) => hosts.includes(node)).length / Math.max(1, peers.length),
    });
});

/** The baselines on ACO_MCMS's own problem, under its eq. 7, 8 and 11. */
export const BASELINES_FROM_SCRATCH = {
  spread,
  greedy,
  random: oneByOne((_, random) => () => () => random.next()),
  "least-load": oneByOne(() => (service, allocator) => (node) => allocator.loadWith(service, node)),
  multiopt,
  "ga-moca": gaMocaFromScratch,
};
