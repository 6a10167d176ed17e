import type { Random } from "../../base/random.js";
import { Ant, Guide, type Region, UNMAPPED } from "./ant.js";
import { type Encoding, ENCODINGS, type Table } from "./encodings.js";
import { Temperature } from "./temperature.js";
import { depositOf } from "./trail.js";

/** After a split or merge, a nest lets so many chances to bind go by while its trails adapt. */
const SETTLING = 5;

export type NestSettings = {
  encoding: Encoding;
  /** Off, every ant is an explorer. */
  pheromone: boolean;
  /** ρ and β. */
  focus: number;
  memory: number;
  /** So many ants explore first, and this share of those after them. */
  explorers: number;
  explorerShare: number;
  /** The share of its hops at which any other ant explores too. The paper's ants never do. */
  straying: number;
  /** The ants that a nest sends between two bindings, at least. */
  bindEvery: number;
};

/** `cost` is F, and positive. `bindable` are the replicas that the rules would let the nest bind where they are. */
export type Verdict = { cost: number; bindable: readonly number[] };

/** What the ants of one species walk on: the paper's empty network, or a swarm as it is today. */
export type Habitat = {
  /** Whether an ant that still carries replicas goes on, after so many hops. */
  goesOn(hops: number): boolean;
  setOut?(): void;
  accepts(replica: number, node: number): boolean;
  reserve?(replica: number, node: number): void;
  /** Undefined for an ant that is lost. */
  judge(ant: Ant): Verdict | undefined;
};

/** What the nests of one service share: the pheromone tables in the nodes. */
export class Species {
  private readonly tables: Table[] = [];

  constructor(
    readonly replicas: number,
    readonly settings: NestSettings,
  ) {}

  tableAt(node: number): Table {
    return (this.tables[node] ??= new ENCODINGS[this.settings.encoding](this.replicas));
  }
}

/** Algorithms 1 and 2: sends ants for one service, and binds its replicas one by one. */
export class Nest {
  /** By replica: the node that it is bound to. Nests of one region share this. */
  bindings: number[];
  private readonly temperature: Temperature;
  private sent = 0;
  private nextBinding: number;

  constructor(
    private readonly species: Species,
    private habitat: Habitat,
    private region: Region,
    private readonly random: Random,
  ) {
    const { focus, memory, explorers } = species.settings;
    this.temperature = new Temperature(focus, memory);
    this.bindings = new Ant(species.replicas).nodeOf;
    this.nextBinding = explorers;
  }

  get isSettled(): boolean {
    return !this.bindings.includes(UNMAPPED);
  }

  /** The network has split or merged: the bindings are released, and the pheromone stays. */
  remap(habitat: Habitat, region: Region): void {
    this.habitat = habitat;
    this.region = region;
    this.bindings = new Ant(this.species.replicas).nodeOf;
    this.nextBinding = this.sent + SETTLING * this.species.settings.bindEvery;
  }

  /** One iteration. */
  emit(): void {
    const { pheromone, explorers, explorerShare, straying } = this.species.settings;
    const ant = this.search(this.sent < explorers || this.random.next() < explorerShare ? 1 : straying);
    const verdict = this.habitat.judge(ant);
    this.sent++;
    if (!verdict) return;
    if (pheromone) this.backtrack(ant, verdict.cost);
    if (this.sent > this.nextBinding) this.bindOne(ant, verdict.bindable);
  }

  /** Lays the trail of a mapping that is known from before, as if an ant had just found it. */
  retrace(nodeOf: readonly number[], cost: number): void {
    const ant = new Ant(this.species.replicas);
    for (const node of this.region.nodes) ant.visit(node);
    nodeOf.forEach((node, replica) => node !== UNMAPPED && ant.leave(replica, node));
    this.backtrack(ant, cost);
  }

  private bindOne(ant: Ant, bindable: readonly number[]): void {
    const unbound = bindable.filter((replica) => this.bindings[replica] === UNMAPPED);
    if (unbound.length === 0) return;
    const replica = this.random.pick(unbound);
    this.bindings[replica] = ant.nodeOf[replica]!;
    this.nextBinding = this.sent + this.species.settings.bindEvery - 1;
  }

  /** The forward search of one ant, which ignores the pheromone at this share of its hops. */
  search(exploration: number): Ant {
    const { habitat, random, species } = this;
    const ant = new Ant(species.replicas);
    habitat.setOut?.();
    this.bindings.forEach((node, replica) => node !== UNMAPPED && this.leave(ant, replica, node));
    const guide = new Guide(ant, this.region);
    let carried = ant.nodeOf.map((_, replica) => replica).filter((replica) => ant.nodeOf[replica] === UNMAPPED);
    for (let hops = 0; carried.length > 0 && habitat.goesOn(hops); hops++) {
      const node = guide.nextHop(random);
      const here = ant.visit(node);
      const offered = carried.filter((replica) => habitat.accepts(replica, node));
      const visit = { here, offered, temperature: this.temperature.value };
      const explores = !species.settings.pheromone || offered.length === 0 || random.next() < exploration;
      const marked = explores ? undefined : species.tableAt(node).choose(visit, random);
      const chosen = marked ?? offered.filter(() => random.next() * species.replicas < 1);
      for (const replica of chosen) this.leave(ant, replica, node);
      if (here.length > 0) guide.noteUse(node);
      if (chosen.length > 0) carried = carried.filter((replica) => ant.nodeOf[replica] === UNMAPPED);
    }
    return ant;
  }

  private leave(ant: Ant, replica: number, node: number): void {
    if (!this.habitat.accepts(replica, node)) return;
    this.habitat.reserve?.(replica, node);
    ant.leave(replica, node);
  }

  private backtrack(ant: Ant, cost: number): void {
    const deposit = depositOf(cost, this.temperature.update(cost));
    for (const node of ant.hops) {
      const table = this.species.tableAt(node);
      table.trail.evaporate(this.species.settings.memory);
      table.mark(ant.guests[node]!, deposit);
    }
  }
}
