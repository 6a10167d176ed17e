import { sum } from "../../dist/base/collections.js";
import { UNMAPPED } from "../../dist/planners/ceas/ant.js";
import { Nest, Species } from "../../dist/planners/ceas/nest.js";
import { domainsUsed, isDispersed, mappingCost, leastCost, regionOf } from "./paper-model.js";

export const PUBLISHED = {
  encoding: "per-component",
  pheromone: true,
  focus: 0.01,
  memory: 0.98,
  explorers: 200,
  explorerShare: 0.05,
  straying: 0,
  bindEvery: 10,
  refined: false,
};

export const REFINED = { ...PUBLISHED, focus: 1e-4, straying: 0.03, bindEvery: 100, refined: true };

/** An ant that has not placed every replica after so many hops for each node and replica is lost. */
const HOPS = 20;
/** The weight of an ant's reservation in a node's estimate of its species' load. */
const RESERVATION = 0.1;
/** The best recent cost is forgotten by this factor an ant, since the other species keep moving. */
const FORGETTING = 1.01;
const LEAST_EXCESS = 1e-4;

/** One service in one region. Ants reserve load in the nodes, which is all that the species know of each other. */
class EmptyNetwork {
  network;
  region;
  replicas;
  loads;
  refined;
  /** The last mapping that was complete. */
  mapping = [];
  reserved;
  bound;
  record = Infinity;

  constructor(
    network,
    region,
    replicas,
    /** By node: the replicas that all species have reserved. */
    loads,
    refined,
  ) {
    this.network = network;
    this.region = region;
    this.replicas = replicas;
    this.loads = loads;
    this.refined = refined;
    this.reserved = new Float64Array(loads.length);
    this.bound = leastCost(region, replicas, sum(network.services) - replicas);
  }

  goesOn(hops) {
    return hops < HOPS * (this.region.nodes.length + this.replicas);
  }

  accepts() {
    return true;
  }

  judge(ant) {
    const { nodeOf, guests, hops } = ant;
    if (nodeOf.includes(UNMAPPED)) return undefined;
    this.keep(ant);
    const dispersed = isDispersed(this.network, nodeOf, this.region.domains.length);
    const alone = nodeOf.map((_, replica) => replica).filter((replica) => guests[nodeOf[replica]].length === 1);
    if (!this.refined)
      return { cost: this.costOver(hops, ant), bindable: dispersed && alone.length === nodeOf.length ? alone : [] };
    const cost = Math.max(LEAST_EXCESS, this.costOver(this.region.nodes, ant) / this.bound - 1);
    this.record = Math.min(cost, this.record * FORGETTING);
    return { cost, bindable: dispersed && cost === this.record ? alone : [] };
  }

  costOver(nodes, { nodeOf, guests }) {
    return mappingCost(
      domainsUsed(this.network, nodeOf),
      nodes.map((node) => guests[node]?.length ?? 0),
      nodes.map((node) => this.loads[node] - this.reserved[node]),
    );
  }

  keep({ nodeOf, guests }) {
    const { loads, reserved } = this;
    this.mapping = nodeOf;
    for (const node of this.region.nodes) {
      const change = RESERVATION * ((guests[node]?.length ?? 0) - reserved[node]);
      reserved[node] += change;
      loads[node] += change;
    }
  }
}

/** CEAS on the paper's own problem. Each service has two nests, so that a split leaves one in each region. */
export class AntSystem {
  network;
  settings;
  nests;
  /** By region and service. */
  habitats;
  iteration = 0;

  constructor(network, settings, random) {
    this.network = network;
    this.settings = settings;
    const whole = regionOf(network);
    this.habitats = [this.habitatsIn(whole)];
    this.nests = network.services.map((replicas, service) => {
      const species = new Species(replicas, settings);
      const nest = () => new Nest(species, this.habitats[0][service], whole, random);
      return [nest(), nest()];
    });
    this.shareBindings();
  }

  /** By region: the latest mapping of each service. */
  get deployments() {
    return this.habitats.map((region) => region.map(({ mapping }) => mapping));
  }

  /** In each iteration, each region sends one ant for each service, from its nests in turn. A nest that has bound all rests. */
  run(iterations) {
    for (const last = this.iteration + iterations; this.iteration < last; this.iteration++)
      for (const pair of this.nests)
        for (const nest of this.habitats.length > 1 ? pair : [pair[this.iteration % 2]])
          if (!nest.isSettled) nest.emit();
    return this;
  }

  /** Cuts a domain off. It becomes the second region, and each region maps every service. */
  split(domain) {
    const { domainOf } = this.network;
    const side = (inside) => [...domainOf.keys()].filter((node) => (domainOf[node] === domain) === inside);
    this.remap([regionOf(this.network, side(false)), regionOf(this.network, side(true))]);
    return this;
  }

  merge() {
    this.remap([regionOf(this.network)]);
    this.shareBindings();
    return this;
  }

  remap(regions) {
    this.habitats = regions.map((region) => this.habitatsIn(region));
    this.nests.forEach((pair, service) =>
      pair.forEach((nest, index) => {
        const region = index % regions.length;
        nest.remap(this.habitats[region][service], regions[region]);
      }),
    );
  }

  shareBindings() {
    for (const [primary, second] of this.nests) second.bindings = primary.bindings;
  }

  habitatsIn(region) {
    const { network, settings } = this;
    const loads = new Float64Array(network.domainOf.length);
    return network.services.map((replicas) => new EmptyNetwork(network, region, replicas, loads, settings.refined));
  }
}
