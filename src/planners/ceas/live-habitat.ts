import { groupBy } from "../../base/collections.js";
import type { Draft } from "../model/draft.js";
import { undoMoves } from "../search/rebuild.js";
import { type Ant, type Region, UNMAPPED } from "./ant.js";
import type { Habitat, Verdict } from "./nest.js";
import type { Territory } from "./territory.js";

const HOPS_A_NODE = 2;
/** The cost of a mapping that breaks a rule: as bad as wasting a few moves. */
const ILLEGAL = 4;
const ROUNDING = 1e-12;
/** Costs count in this part of a toll. */
const UNIT = 0.6;

/**
 * One service's territory in a swarm whose tasks are already placed. Replicas and nodes are numbered as in the
 * territory. A replica that an ant leaves nowhere stays at home. The draft holds what each species has deployed, so it
 * is through the draft that they sense each other's load.
 */
export class LiveHabitat implements Habitat {
  readonly region: Region;
  /** The value of the plan before the ant set out. */
  private standing = 0;
  /** How far below that the best ant has come. */
  private lead = 0;

  /** `toll` is what a move must gain to deserve a place in the budget, which all species share. */
  constructor(
    private readonly draft: Draft,
    private readonly territory: Territory,
    private readonly toll: number,
  ) {
    const { allowed, snapshot } = draft.problem;
    const zoneOf = allowed[territory.service]!.zonings[0]?.zoneOf;
    const nodes = territory.nodes.map((_, index) => index);
    const domains = groupBy(nodes, (index) => {
      const node = territory.nodes[index]!;
      return zoneOf ? zoneOf[node] : snapshot.nodes[node]!.labels.zone;
    });
    this.region = { nodes, domains: [...domains.values()] };
  }

  /** Where the plan has each replica now. */
  get mapping(): number[] {
    const { tasks, nodes } = this.territory;
    return tasks.map((task) => {
      const node = this.draft.layout.at[task]!;
      return node === this.draft.problem.home[task] ? UNMAPPED : nodes.indexOf(node);
    });
  }

  goesOn(hops: number): boolean {
    return hops < HOPS_A_NODE * this.territory.nodes.length;
  }

  setOut(): void {
    this.standing = this.value();
    undoMoves(this.draft, this.territory.tasks);
  }

  accepts(replica: number, node: number): boolean {
    const { draft, territory } = this;
    return draft.moves < draft.budget && draft.layout.fits(territory.tasks[replica]!, territory.nodes[node]!);
  }

  reserve(replica: number, node: number): void {
    this.draft.move(this.territory.tasks[replica]!, this.territory.nodes[node]!);
  }

  /** A mapping costs 1 when it equals the species' best, and 1 more for each unit that it falls short. */
  judge({ nodeOf }: Ant): Verdict {
    const { draft } = this;
    const shortfall = draft.isLegal() ? this.value() - this.standing + this.lead : undefined;
    draft.undo();
    if (shortfall === undefined) return { cost: ILLEGAL, bindable: [] };
    const units = shortfall / (UNIT * this.toll + draft.price);
    if (shortfall > ROUNDING) return { cost: 1 + units, bindable: [] };
    this.lead -= shortfall;
    return { cost: 1 / (1 - units), bindable: [...nodeOf.keys()].filter((replica) => nodeOf[replica] !== UNMAPPED) };
  }

  /** Puts the mapping of the ant that is out into the plan, if it is legal and better than what the plan has. */
  deploy(): void {
    if (this.value() < this.standing - ROUNDING) this.draft.settle();
    else this.draft.undo();
  }

  private value(): number {
    return this.draft.energy + this.toll * this.draft.moves;
  }
}
