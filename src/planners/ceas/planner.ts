import { groupBy } from "../../base/collections.js";
import type { Random } from "../../base/random.js";
import type { Draft, Solution } from "../model/draft.js";
import { movesOf, scentOf } from "../pheromones.js";
import type { Planner } from "../planner.js";
import { undoMoves } from "../search/rebuild.js";
import { MoveSampler } from "../search/move-sampler.js";
import { LiveHabitat } from "./live-habitat.js";
import { Nest, type NestSettings, Species } from "./nest.js";
import { type Prospect, prospectFor, territoryOf } from "./territory.js";

export type CeasSettings = NestSettings & {
  /** The ants that each nest sends in an iteration. */
  ants: number;
  /** The search has converged after this many iterations in a row without a better plan. */
  stallLimit: number;
};

const REBALANCING: CeasSettings = {
  encoding: "per-component",
  pheromone: true,
  focus: 0.01,
  memory: 0.9,
  explorers: 10,
  explorerShare: 0.1,
  straying: 0.05,
  bindEvery: 5,
  ants: 50,
  stallLimit: 120,
};

/** The toll is set so that this part of the unspent moves would find takers, were no gain to shrink meanwhile. */
const SPENDING = 0.5;
const TOLL_DISCOUNT = 0.9;
/** A service without a move gets a nest if it has a prospect that is worth this part of the toll. */
const PROMISING = 0.5;
/** After so many iterations without a better plan, at most so many of the best plan's moves are released. */
const RELEASE_AFTER = 7;
const MOST_RELEASED = 24;

/** What a move must gain for now, so that the budget goes to the best moves of all the species. */
function tollFor({ budget, moves, layout, problem }: Draft, prospects: readonly Prospect[]): number {
  const fresh = prospects.filter(({ task, gain }) => gain > 0 && layout.at[task] === problem.home[task]);
  const gains = Float64Array.from(fresh, ({ gain }) => gain).sort();
  const takers = Math.floor(SPENDING * (budget - moves)) + 1;
  return TOLL_DISCOUNT * (gains[Math.max(Math.floor(gains.length / 2), gains.length - takers)] ?? 0);
}

/** One nest's search, from the trail of the mapping that the plan has to the deployment of the one that it ends on. */
function remap(habitat: LiveHabitat, settings: CeasSettings, random: Random): void {
  const { mapping, region } = habitat;
  const nest = new Nest(new Species(mapping.length, settings), habitat, region, random);
  if (settings.pheromone) nest.retrace(mapping, 1);
  for (let ant = 0; ant < settings.ants && !nest.isSettled; ant++) nest.emit();
  nest.search(0);
  habitat.deploy();
}

/** Gives each service that has something to decide a nest. */
function iterate(draft: Draft, sampler: MoveSampler, settings: CeasSettings, random: Random, deadline: number): void {
  const { serviceOf } = draft.problem;
  const prospects = Array.from(draft.candidates, (task) => prospectFor(draft, sampler, task));
  const toll = tollFor(draft, prospects);
  const territories = [...groupBy(prospects, ({ task }) => serviceOf[task]).values()].flatMap(
    (ofService) => territoryOf(draft, ofService, PROMISING * toll, random) ?? [],
  );
  for (const territory of random.shuffle(territories)) {
    remap(new LiveHabitat(draft, territory, toll), settings, random);
    if (performance.now() >= deadline) return;
  }
}

/** Takes back some of the best plan's moves, so that the species map again around the gaps. */
function release(draft: Draft, best: Solution, random: Random): void {
  draft.load(best);
  const count = 1 + random.below(Math.min(MOST_RELEASED, best.tasks.length));
  for (const task of random.shuffle(best.tasks.slice()).subarray(0, count)) {
    undoMoves(draft, [task]);
    draft.settle();
  }
}

/** The Cross-Entropy Ant System, from today's placement. `pheromone: false` switches its learning off. */
export function ceasPlanner(options: Partial<CeasSettings> = {}): Planner {
  const settings = { ...REBALANCING, ...options };
  return (draft, random, { deadline, iterations = Infinity }, trails) => {
    const sampler = new MoveSampler(draft, random);
    // A nest starts from the trail of the mapping that the plan has, so the last round's is put back where it still gains.
    for (const { task, node } of settings.pheromone ? movesOf(draft.problem, trails?.earlier ?? []) : [])
      if (draft.layout.fits(task, node) && draft.change(task, node) < 0) draft.attempt(task, node);
    let best = { plan: draft.save(), total: draft.total };
    draft.guide(1);
    for (let iteration = 0, stale = 0; iteration < iterations && stale < settings.stallLimit; iteration++, stale++) {
      if (stale > 0 && stale % RELEASE_AFTER === 0) release(draft, best.plan, random);
      iterate(draft, sampler, settings, random, deadline);
      if (draft.total < best.total - 1e-12) {
        best = { plan: draft.save(), total: draft.total };
        stale = -1;
      }
      if (performance.now() >= deadline) break;
    }
    draft.guide(0);
    best.plan.tasks.forEach((task, index) =>
      trails?.laid.push(scentOf(draft.problem, task, best.plan.nodes[index]!, 1)),
    );
    draft.load(best.plan);
    return draft.save();
  };
}
