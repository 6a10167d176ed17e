import { groupBy } from "../../base/collections.js";
import type { Draft } from "../model/draft.js";
import { recall } from "../search/rebuild.js";
import { type Ant, type Region, UNMAPPED } from "./ant.js";
import type { Habitat, Verdict } from "./nest.js";
import type { Territory } from "./territory.js";

const HOPS_A_NODE = 2;
/** The cost of a mapping that breaks a rule: as bad as wasting this many moves. */
const ILLEGAL = 4;
const ROUNDING = 1e-12;

/**
 * One service's territory in a swarm whose tasks are already placed. Replicas and nodes are numbered as in the
 * territory. A replica that an ant leaves nowhere stays at home. The draft holds the best mapping of every species,
 * so it is through the draft that they sense each other's load.
 */
export class LiveHabitat implements Habitat {
  readonly region: Region;
  /** The value of the plan before the ant set out. */
  private standing = 0;

  /** `toll` is what a move must gain to deserve a place in the budget, which all species share. */
  constructor(
    private readonly draft: Draft,
    private readonly territory: Territory,
    private readonly toll: number,
  ) {
    const { reach, snapshot } = draft.problem;
    const zoneOf = reach[territory.service]!.zonings[0]?.zoneOf;
    const nodes = territory.nodes.map((_, index) => index);
    const domains = groupBy(nodes, (index) => {
      const node = territory.nodes[index]!;
      return zoneOf ? zoneOf[node] : snapshot.nodes[node]!.labels.zone;
    });
    this.region = { nodes, domains: [...domains.values()] };
  }

  goesOn(hops: number): boolean {
    return hops < HOPS_A_NODE * this.territory.nodes.length;
  }

  setOut(): void {
    this.standing = this.value();
    recall(this.draft, this.territory.tasks);
  }

  accepts(replica: number, node: number): boolean {
    const { draft, territory } = this;
    const task = territory.tasks[replica]!;
    const target = territory.nodes[node]!;
    return draft.moves < draft.budget && draft.layout.fits(task, target) && draft.change(task, target) < -this.toll;
  }

  reserve(replica: number, node: number): void {
    this.draft.move(this.territory.tasks[replica]!, this.territory.nodes[node]!);
  }

  /** Keeps the mapping if it is the species' best. Its cost is 1 when it equals that, and 1 more for each toll lost. */
  judge(ant: Ant): Verdict {
    const { draft } = this;
    const loss = this.value() - this.standing;
    const legal = draft.isLegal();
    if (legal && loss < -ROUNDING) draft.settle();
    else draft.undo();
    if (!legal) return { cost: ILLEGAL, bindable: [] };
    const tolls = loss / (this.toll + draft.price);
    const mapped = ant.nodeOf.flatMap((node, replica) => (node === UNMAPPED ? [] : [replica]));
    return { cost: tolls > 0 ? 1 + tolls : 1 / (1 - tolls), bindable: loss <= ROUNDING ? mapped : [] };
  }

  private value(): number {
    return this.draft.energy + this.toll * this.draft.moves;
  }
}
