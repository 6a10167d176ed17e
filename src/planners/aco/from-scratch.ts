import type { Random } from "../../base/random.js";
import type { Effort } from "../planner.js";
import { type Choose, type ColonySettings, runColony, type Terrain } from "./colony.js";
import {
  type Allocation,
  Allocator,
  type Application,
  type Bounds,
  evaluation,
  greedyBounds,
  objectivesOf,
} from "./paper-model.js";

/** The paper's table of parameters is lost, so these are ours. It runs a fixed number of iterations. */
export const PAPER_COLONY: ColonySettings = {
  ants: 10,
  alpha: 1,
  beta: 4,
  evaporation: 0.5,
  leastPheromone: 1e-3,
  stallLimit: Infinity,
};

/** ξ, which keeps the heuristic finite. */
const TINY = 1e-9;

/** The colony's terrain as the paper has it: a path for each service and node, and every container yet to be placed. */
class FromScratch implements Terrain<Allocation> {
  readonly pathCount: number;
  private readonly bounds: Bounds;
  private readonly paths: Int32Array;
  private readonly expectations: Float64Array;

  constructor(
    private readonly application: Application,
    private readonly random: Random,
  ) {
    const { services, nodes } = application;
    this.pathCount = services.length * nodes.length;
    this.bounds = greedyBounds(application);
    this.paths = new Int32Array(nodes.length);
    this.expectations = new Float64Array(nodes.length);
  }

  walk(choose: Choose): { tour: Allocation; value: number } | undefined {
    const { application } = this;
    const allocator = new Allocator(application);
    // The services that the ant has passed in this order are its tabu list.
    for (const service of this.random.shuffle([...application.services.keys()]))
      if (!this.allocate(service, allocator, choose)) return undefined;
    const tour = allocator.allocation;
    return { tour, value: evaluation(objectivesOf(application, tour), this.bounds) };
  }

  /** Ants can beat the greedy bounds, and eq. 16 needs values above 0. */
  lowerBound(best: number): number {
    return Math.min(0, 2 * best);
  }

  private allocate(service: number, allocator: Allocator, choose: Choose): boolean {
    const { services, nodes } = this.application;
    const { requests, scale } = services[service]!;
    const overheads = allocator.overheads(service);
    for (let container = 0; container < scale; container++) {
      let count = 0;
      nodes.forEach(({ failureRate }, node) => {
        if (!allocator.allows(service, node)) return;
        // Eq. 12.
        const network = TINY + overheads[node]!.placed + overheads[node]!.expected;
        const load = TINY + allocator.loadWith(service, node);
        const failed = TINY + (failureRate * requests) / scale;
        this.paths[count] = service * nodes.length + node;
        this.expectations[count++] = 1 / (network * load * failed);
      });
      if (count === 0) return false;
      allocator.add(service, this.paths[choose(this.paths, this.expectations, count)]! % nodes.length);
    }
    return true;
  }
}

/** ACO_MCMS on its own problem, judged by eq. 13. Undefined when no ant could place every container. */
export function placeFromScratch(
  application: Application,
  random: Random,
  effort: Effort,
  settings: ColonySettings = PAPER_COLONY,
): { allocation: Allocation; evaluation: number } | undefined {
  const best = runColony(new FromScratch(application, random), settings, random, effort);
  return best && { allocation: best.tour, evaluation: best.value };
}
