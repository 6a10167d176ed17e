import { sum, variance } from "../../dist/base/collections.js";

/** Eq. 1. */
export function communication({ calls, services, distances }, allocation) {
  let total = 0;
  for (const { consumer, provider, requests, volume } of calls) {
    let apart = 0;
    for (const a of allocation[consumer]) for (const b of allocation[provider]) if (a !== b) apart += distances[a][b];
    if (apart > 0) total += (apart * requests * volume) / (services[consumer].scale * services[provider].scale);
  }
  return total;
}

export function utilisations(application, allocation, resource) {
  const { services, nodes } = application;
  const shares = nodes.map(() => 0);
  services.forEach((service, index) => {
    for (const node of allocation[index])
      shares[node] += (service.requests * service[resource]) / service.scale / nodes[node][resource];
  });
  return shares;
}

/** Eq. 2. Where both resources are perfectly even, they weigh the same. */
export function resourceConsumption(application, allocation) {
  const loads = ["cpu", "storage"].map((resource) => utilisations(application, allocation, resource));
  const deviations = loads.map((shares) => Math.sqrt(variance(shares)));
  const both = sum(deviations);
  return Math.max(...loads.map((shares, index) => Math.max(...shares) * (both > 0 ? deviations[index] / both : 0.5)));
}

/** Eq. 3. */
export function failures({ services, nodes }, allocation) {
  return sum(
    services.flatMap(({ requests, scale }, index) =>
      allocation[index].map((node) => (nodes[node].failureRate * requests) / scale),
    ),
  );
}

export function objectivesOf(application, allocation) {
  return {
    communication: communication(application, allocation),
    resourceConsumption: resourceConsumption(application, allocation),
    failures: failures(application, allocation),
  };
}

/** Eq. 13. */
export function evaluation(objectives, bounds) {
  const within = (value, { least, most }) => (most > least ? (value - least) / (most - least) : 0);
  const { communication: network, resourceConsumption: load, failures: failed } = objectives;
  return (within(network, bounds.communication) + load + within(failed, bounds.failures)) / 3;
}

/** An allocation being built, under eq. 7, 8 and 11. */
export class Allocator {
  application;
  allocation;
  /** By node: what is in use. */
  cpu;
  storage;
  count;

  constructor(application) {
    this.application = application;
    const { services, nodes } = application;
    this.allocation = services.map(() => []);
    this.cpu = new Float64Array(nodes.length);
    this.storage = new Float64Array(nodes.length);
    this.count = new Int32Array(services.length * nodes.length);
  }

  /** The node's higher utilisation, with one more container of the service. */
  loadWith(service, node) {
    const { requests, scale, cpu, storage } = this.application.services[service];
    const capacity = this.application.nodes[node];
    return Math.max(
      (this.cpu[node] + (requests * cpu) / scale) / capacity.cpu,
      (this.storage[node] + (requests * storage) / scale) / capacity.storage,
    );
  }

  /** One container of a service a node, or as few more as its scale demands. */
  allows(service, node) {
    const { services, nodes } = this.application;
    const most = Math.ceil(services[service].scale / nodes.length);
    return this.count[service * nodes.length + node] < most && this.loadWith(service, node) <= 1 + 1e-9;
  }

  add(service, node) {
    const { requests, scale, cpu, storage } = this.application.services[service];
    this.cpu[node] += (requests * cpu) / scale;
    this.storage[node] += (requests * storage) / scale;
    this.count[service * this.application.nodes.length + node]++;
    this.allocation[service].push(node);
  }

  /** By node: what a container of the service would exchange with those placed so far, and with those to come. */
  overheads(service) {
    const { calls, services, distances } = this.application;
    const links = calls
      .filter(({ consumer, provider }) => (consumer === service) !== (provider === service))
      .map(({ consumer, provider, requests, volume }) => ({
        peer: consumer === service ? provider : consumer,
        data: (requests * volume) / services[service].scale,
      }));
    return distances.map((row, node) => {
      const meanDistance = (sum(row) - row[node]) / Math.max(1, row.length - 1);
      const overhead = { placed: 0, expected: 0 };
      for (const { peer, data } of links) {
        const hosts = this.allocation[peer];
        if (hosts.length === 0) overhead.expected += data * meanDistance;
        for (const host of hosts) if (host !== node) overhead.placed += (data * row[host]) / services[peer].scale;
      }
      return overhead;
    });
  }
}

/** Gives each container in turn the allowed node of the lowest cost. One that fits nowhere is left out. */
function greedily(application, costsOf) {
  const { services } = application;
  const allocator = new Allocator(application);
  const busiest = (service) => services[service].requests / services[service].scale;
  for (const service of [...services.keys()].sort((a, b) => busiest(b) - busiest(a))) {
    const costs = costsOf(service, allocator);
    const preferred = [...costs.keys()].sort((a, b) => costs[a] - costs[b]);
    for (let container = 0; container < services[service].scale; container++) {
      const node = preferred.find((candidate) => allocator.allows(service, candidate));
      if (node !== undefined) allocator.add(service, node);
    }
  }
  return allocator.allocation;
}

/** The bounds of eq. 13: each objective alone, minimised and then maximised greedily. */
export function greedyBounds(application) {
  const network = (sign) =>
    communication(
      application,
      greedily(application, (service, allocator) =>
        allocator.overheads(service).map(({ placed, expected }) => sign * (placed + expected)),
      ),
    );
  const failed = (sign) =>
    failures(
      application,
      greedily(application, () => application.nodes.map(({ failureRate }) => sign * failureRate)),
    );
  return { communication: { least: network(1), most: network(-1) }, failures: { least: failed(1), most: failed(-1) } };
}
