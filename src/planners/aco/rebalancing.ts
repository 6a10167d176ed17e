import type { Random } from "../../base/random.js";
import type { Draft, Solution } from "../model/draft.js";
import { movesOf, scentOf } from "../pheromones.js";
import type { Planner } from "../planner.js";
import { MoveSampler } from "../search/move-sampler.js";
import { type Choose, type ColonySettings, runColony, type Terrain } from "./colony.js";

export const REBALANCING_COLONY: ColonySettings = {
  ants: 10,
  alpha: 1,
  beta: 8,
  evaporation: 0.1,
  leastPheromone: 0.05,
  stallLimit: 40,
};

/** An ant weighs this many replicas for its next move, each by a few probes, and then this many nodes at most. */
const REPLICAS_IN_SIGHT = 48;
const PROBES = 4;
const NODES_IN_SIGHT = 128;
/** A tour ends after so many looks in a row that find no replica worth moving. */
const EMPTY_LOOKS = 3;
/** How often in a tour an ant ranks the replicas anew. */
const SURVEYS = 5;
/** How far below the best tour the lower bound lies, as a part of the best tour's lead over the mean. */
const BOUND_MARGIN = 0.2;
/** The share of a path's pheromone that is left by the next round. The best tour leaves what a converged colony would. */
const KEPT = 0.5;

/**
 * The colony's terrain when the tasks are already placed. With few moves to spend, an ant chooses which replica to
 * place next by eq. 17 too, so each replica has a path of departure beside the paths from its service to the nodes.
 * The heuristic is what the move would gain, and a replica that has had its turn is tabu.
 */
class Rebalancing implements Terrain<Solution> {
  readonly pathCount: number;
  private readonly sampler: MoveSampler;
  /** By task: the last look that weighed it, or Infinity once it is tabu. */
  private readonly seenIn: Float64Array;
  private look = 0;
  private readonly paths = new Int32Array(NODES_IN_SIGHT + 1);
  private readonly expectations = new Float64Array(NODES_IN_SIGHT + 1);
  private readonly leads = new Int32Array(REPLICAS_IN_SIGHT);

  constructor(
    private readonly draft: Draft,
    private readonly random: Random,
    private readonly deadline: number,
  ) {
    const { serviceCount, nodeCount, tasks } = draft.problem;
    this.pathCount = tasks.length + serviceCount * nodeCount;
    this.sampler = new MoveSampler(draft, random);
    this.seenIn = new Float64Array(tasks.length);
  }

  walk(choose: Choose): { tour: Solution; value: number } {
    const { draft } = this;
    draft.load();
    this.seenIn.fill(0);
    const surveyEvery = Math.ceil(draft.budget / SURVEYS);
    for (let empty = 0; empty < EMPTY_LOOKS && draft.moves < draft.budget && performance.now() < this.deadline;) {
      if (empty > 0 || draft.moves % surveyEvery === 0) this.sampler.survey();
      const count = this.lookAtReplicas();
      empty = count === 0 ? empty + 1 : 0;
      if (count === 0) continue;
      const chosen = choose(this.paths, this.expectations, count);
      const task = this.paths[chosen]!;
      this.seenIn[task] = Infinity;
      this.place(task, this.leads[chosen]!, choose);
    }
    return { tour: draft.save(), value: draft.total };
  }

  /** The path from a task's service to a node. */
  pathTo(task: number, node: number): number {
    const { tasks, serviceOf, nodeCount } = this.draft.problem;
    return tasks.length + serviceOf[task]! * nodeCount + node;
  }

  lowerBound(best: number, mean: number): number {
    return best - BOUND_MARGIN * (mean - best) - 1e-12;
  }

  /** What a legal move would gain, if that is more than `least`; otherwise 0. */
  private gain(task: number, node: number, least: number): number {
    const { draft } = this;
    if (!draft.layout.admits(task, node)) return 0;
    const gain = -draft.change(task, node);
    return gain > least && draft.layout.fits(task, node) ? gain : 0;
  }

  /** Lists the replicas, of a random few, that have somewhere better to be. */
  private lookAtReplicas(): number {
    let count = 0;
    this.look++;
    for (let draw = 0; draw < REPLICAS_IN_SIGHT; draw++) {
      const task = this.sampler.task();
      if (this.seenIn[task]! >= this.look) continue;
      this.seenIn[task] = this.look;
      let best = 0;
      for (let probe = 0; probe < PROBES; probe++) {
        const node = probe === 0 ? this.sampler.bestKnownTarget(task) : this.sampler.target(task);
        const gain = this.gain(task, node, best);
        if (gain === 0) continue;
        best = gain;
        this.leads[count] = node;
      }
      if (best === 0) continue;
      this.paths[count] = task;
      this.expectations[count++] = best;
    }
    return count;
  }

  /** Sends a replica down one of its paths. `lead` is a node known to gain. */
  private place(task: number, lead: number, choose: Choose): void {
    const { problem } = this.draft;
    const service = problem.serviceOf[task]!;
    const { targets } = problem.allowed[service]!;
    const row = this.pathTo(task, 0);
    let count = 0;
    const consider = (node: number): void => {
      this.paths[count] = row + node;
      this.expectations[count] = this.gain(task, node, 0);
      if (this.expectations[count]! > 0) count++;
    };
    consider(lead);
    const stride = Math.ceil(targets.length / NODES_IN_SIGHT);
    for (let index = this.random.below(stride); index < targets.length; index += stride)
      if (targets[index] !== lead) consider(targets[index]!);
    this.draft.attempt(task, this.paths[choose(this.paths, this.expectations, count)]! - row);
  }
}

export function antPlanner(settings: ColonySettings = REBALANCING_COLONY): Planner {
  return (draft, random, effort, trails) => {
    const terrain = new Rebalancing(draft, random, effort.deadline);
    const pheromone = new Float32Array(terrain.pathCount).fill(1);
    for (const { task, node, strength } of movesOf(draft.problem, trails?.earlier ?? []))
      pheromone[task] = pheromone[terrain.pathTo(task, node)] = 1 + KEPT * strength;
    draft.guide(1);
    const best = runColony(terrain, settings, random, effort, pheromone);
    draft.guide(0);
    const converged = settings.ants / settings.evaporation;
    best?.tour.tasks.forEach((task, index) => {
      const node = best.tour.nodes[index]!;
      trails?.laid.push(scentOf(draft.problem, task, node, pheromone[terrain.pathTo(task, node)]! + converged));
    });
    draft.load(best?.tour);
    return draft.save();
  };
}
