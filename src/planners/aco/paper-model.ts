import { sum, variance } from "../../base/collections.js";

/** ACO_MCMS's own problem: one application, to be placed on an empty cluster. */
export type Application = {
  /** `requests` is Link and `scale` is Scale; `cpu` and `storage` are what one request takes. */
  services: { requests: number; scale: number; cpu: number; storage: number }[];
  /** By the services' positions. `volume` is Trans, the data of one request. */
  calls: { consumer: number; provider: number; requests: number; volume: number }[];
  nodes: { cpu: number; storage: number; failureRate: number }[];
  /** By two nodes' positions. */
  distances: number[][];
};

/** For each service, the node of each of its containers. */
export type Allocation = number[][];

export type Objectives = { communication: number; resourceConsumption: number; failures: number };
export type Range = { least: number; most: number };
export type Bounds = { communication: Range; failures: Range };

/** Eq. 1. */
export function communication({ calls, services, distances }: Application, allocation: Allocation): number {
  let total = 0;
  for (const { consumer, provider, requests, volume } of calls) {
    let apart = 0;
    for (const a of allocation[consumer]!)
      for (const b of allocation[provider]!) if (a !== b) apart += distances[a]![b]!;
    if (apart > 0) total += (apart * requests * volume) / (services[consumer]!.scale * services[provider]!.scale);
  }
  return total;
}

export function utilisations(application: Application, allocation: Allocation, resource: "cpu" | "storage"): number[] {
  const { services, nodes } = application;
  const shares = nodes.map(() => 0);
  services.forEach((service, index) => {
    for (const node of allocation[index]!)
      shares[node]! += (service.requests * service[resource]) / service.scale / nodes[node]![resource];
  });
  return shares;
}

/** Eq. 2. Where both resources are perfectly even, they weigh the same. */
export function resourceConsumption(application: Application, allocation: Allocation): number {
  const loads = (["cpu", "storage"] as const).map((resource) => utilisations(application, allocation, resource));
  const deviations = loads.map((shares) => Math.sqrt(variance(shares)));
  const both = sum(deviations);
  return Math.max(...loads.map((shares, index) => Math.max(...shares) * (both > 0 ? deviations[index]! / both : 0.5)));
}

/** Eq. 3. */
export function failures({ services, nodes }: Application, allocation: Allocation): number {
  return sum(
    services.flatMap(({ requests, scale }, index) =>
      allocation[index]!.map((node) => (nodes[node]!.failureRate * requests) / scale),
    ),
  );
}

export function objectivesOf(application: Application, allocation: Allocation): Objectives {
  return {
    communication: communication(application, allocation),
    resourceConsumption: resourceConsumption(application, allocation),
    failures: failures(application, allocation),
  };
}

/** Eq. 13. */
export function evaluation(objectives: Objectives, bounds: Bounds): number {
  const within = (value: number, { least, most }: Range): number =>
    most > least ? (value - least) / (most - least) : 0;
  const { communication: network, resourceConsumption: load, failures: failed } = objectives;
  return (within(network, bounds.communication) + load + within(failed, bounds.failures)) / 3;
}

/** An allocation being built, under eq. 7, 8 and 11. */
export class Allocator {
  readonly allocation: Allocation;
  /** By node: what is in use. */
  readonly cpu: Float64Array;
  readonly storage: Float64Array;
  private readonly count: Int32Array;

  constructor(private readonly application: Application) {
    const { services, nodes } = application;
    this.allocation = services.map(() => []);
    this.cpu = new Float64Array(nodes.length);
    this.storage = new Float64Array(nodes.length);
    this.count = new Int32Array(services.length * nodes.length);
  }

  /** The node's higher utilisation, with one more container of the service. */
  loadWith(service: number, node: number): number {
    const { requests, scale, cpu, storage } = this.application.services[service]!;
    const capacity = this.application.nodes[node]!;
    return Math.max(
      (this.cpu[node]! + (requests * cpu) / scale) / capacity.cpu,
      (this.storage[node]! + (requests * storage) / scale) / capacity.storage,
    );
  }

  /** One container of a service a node, or as few more as its scale demands. */
  allows(service: number, node: number): boolean {
    const { services, nodes } = this.application;
    const most = Math.ceil(services[service]!.scale / nodes.length);
    return this.count[service * nodes.length + node]! < most && this.loadWith(service, node) <= 1 + 1e-9;
  }

  add(service: number, node: number): void {
    const { requests, scale, cpu, storage } = this.application.services[service]!;
    this.cpu[node]! += (requests * cpu) / scale;
    this.storage[node]! += (requests * storage) / scale;
    this.count[service * this.application.nodes.length + node]!++;
    this.allocation[service]!.push(node);
  }

  /** By node: what a container of the service would exchange with those placed so far, and with those to come. */
  overheads(service: number): { placed: number; expected: number }[] {
    const { calls, services, distances } = this.application;
    const links = calls
      .filter(({ consumer, provider }) => (consumer === service) !== (provider === service))
      .map(({ consumer, provider, requests, volume }) => ({
        peer: consumer === service ? provider : consumer,
        data: (requests * volume) / services[service]!.scale,
      }));
    return distances.map((row, node) => {
      const meanDistance = (sum(row) - row[node]!) / Math.max(1, row.length - 1);
      const overhead = { placed: 0, expected: 0 };
      for (const { peer, data } of links) {
        const hosts = this.allocation[peer]!;
        if (hosts.length === 0) overhead.expected += data * meanDistance;
        for (const host of hosts) if (host !== node) overhead.placed += (data * row[host]!) / services[peer]!.scale;
      }
      return overhead;
    });
  }
}

/** Gives each container in turn the allowed node of the lowest cost. One that fits nowhere is left out. */
function greedily(application: Application, costsOf: (service: number, allocator: Allocator) => number[]): Allocation {
  const { services } = application;
  const allocator = new Allocator(application);
  const busiest = (service: number): number => services[service]!.requests / services[service]!.scale;
  for (const service of [...services.keys()].sort((a, b) => busiest(b) - busiest(a))) {
    const costs = costsOf(service, allocator);
    const preferred = [...costs.keys()].sort((a, b) => costs[a]! - costs[b]!);
    for (let container = 0; container < services[service]!.scale; container++) {
      const node = preferred.find((candidate) => allocator.allows(service, candidate));
      if (node !== undefined) allocator.add(service, node);
    }
  }
  return allocator.allocation;
}

/** The bounds of eq. 13: each objective alone, minimised and then maximised greedily. */
export function greedyBounds(application: Application): Bounds {
  const network = (sign: number): number =>
    communication(
      application,
      greedily(application, (service, allocator) =>
        allocator.overheads(service).map(({ placed, expected }) => sign * (placed + expected)),
      ),
    );
  const failed = (sign: number): number =>
    failures(
      application,
      greedily(application, () => application.nodes.map(({ failureRate }) => sign * failureRate)),
    );
  return { communication: { least: network(1), most: network(-1) }, failures: { least: failed(1), most: failed(-1) } };
}
