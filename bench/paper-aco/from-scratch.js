import { runColony } from "../../dist/planners/aco/colony.js";
import { Allocator, evaluation, greedyBounds, objectivesOf } from "./paper-model.js";

/** The paper's table of parameters is lost, so these are ours. It runs a fixed number of iterations. */
export const PAPER_COLONY = {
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
class FromScratch {
  application;
  random;
  pathCount;
  bounds;
  paths;
  expectations;

  constructor(application, random) {
    this.application = application;
    this.random = random;
    const { services, nodes } = application;
    this.pathCount = services.length * nodes.length;
    this.bounds = greedyBounds(application);
    this.paths = new Int32Array(nodes.length);
    this.expectations = new Float64Array(nodes.length);
  }

  walk(choose) {
    const { application } = this;
    const allocator = new Allocator(application);
    // The services that the ant has passed in this order are its tabu list.
    for (const service of this.random.shuffle([...application.services.keys()]))
      if (!this.allocate(service, allocator, choose)) return undefined;
    const tour = allocator.allocation;
    return { tour, value: evaluation(objectivesOf(application, tour), this.bounds) };
  }

  /** Ants can beat the greedy bounds, and eq. 16 needs values above 0. */
  lowerBound(best) {
    return Math.min(0, 2 * best);
  }

  allocate(service, allocator, choose) {
    const { services, nodes } = this.application;
    const { requests, scale } = services[service];
    const overheads = allocator.overheads(service);
    for (let container = 0; container < scale; container++) {
      let count = 0;
      nodes.forEach(({ failureRate }, node) => {
        if (!allocator.allows(service, node)) return;
        // Eq. 12.
        const network = TINY + overheads[node].placed + overheads[node].expected;
        const load = TINY + allocator.loadWith(service, node);
        const failed = TINY + (failureRate * requests) / scale;
        this.paths[count] = service * nodes.length + node;
        this.expectations[count++] = 1 / (network * load * failed);
      });
      if (count === 0) return false;
      allocator.add(service, this.paths[choose(this.paths, this.expectations, count)] % nodes.length);
    }
    return true;
  }
}

/** ACO_MCMS on its own problem, judged by eq. 13. Undefined when no ant could place every container. */
export function placeFromScratch(application, random, effort, settings = PAPER_COLONY) {
  const best = runColony(new FromScratch(application, random), settings, random, effort);
  return best && { allocation: best.tour, evaluation: best.value };
}
