import { groupBy } from "../../base/collections.js";
import type { Random } from "../../base/random.js";
import type { Draft } from "../model/draft.js";
import type { Planner } from "../planner.js";
import { Scout } from "../search/scout.js";
import { LiveHabitat } from "./live-habitat.js";
import { Nest, type NestSettings, Species } from "./nest.js";
import { type Prospect, prospectFor, type Territory, territoryOf } from "./territory.js";

export type CeasSettings = NestSettings & {
  /** The ants that each nest sends in an iteration. */
  ants: number;
  /** The search has converged after this many iterations in a row without a better plan. */
  patience: number;
};

const REBALANCING: CeasSettings = {
  encoding: "per-component",
  pheromone: true,
  focus: 0.01,
  memory: 0.9,
  explorers: 10,
  explorerShare: 0.1,
  bindEvery: 5,
  ants: 30,
  patience: 40,
};

/** So many species search side by side. */
const COHORT = 10;
/** The toll is set so that this part of the unspent moves would find takers, were no gain to shrink meanwhile. */
const SPENDING = 0.5;
const TOLL_DISCOUNT = 0.9;
/** A replica is carried if its prospect is worth this part of the toll. */
const PROMISING = 0.5;

/** What a move must gain for now, so that the budget goes to the best moves of all the species. */
function tollFor({ budget, moves, layout, problem }: Draft, prospects: readonly Prospect[]): number {
  const fresh = prospects.filter(({ task, gain }) => gain > 0 && layout.at[task] === problem.home[task]);
  const gains = Float64Array.from(fresh, ({ gain }) => gain).sort();
  const takers = Math.floor(SPENDING * (budget - moves)) + 1;
  return TOLL_DISCOUNT * (gains[Math.max(Math.floor(gains.length / 2), gains.length - takers)] ?? 0);
}

/** Gives each service that has something to decide a nest, and lets their ants take turns. */
function iterate(draft: Draft, scout: Scout, settings: CeasSettings, random: Random, deadline: number): void {
  const { movable, serviceOf } = draft.problem;
  const prospects = Array.from(movable, (task) => prospectFor(draft, scout, task));
  const toll = tollFor(draft, prospects);
  const territories = [...groupBy(prospects, ({ task }) => serviceOf[task]).values()].flatMap(
    (ofService) => territoryOf(draft, ofService, PROMISING * toll, random) ?? [],
  );
  const nestIn = (territory: Territory): Nest => {
    const habitat = new LiveHabitat(draft, territory, toll);
    return new Nest(new Species(territory.tasks.length, settings), habitat, habitat.region, random);
  };
  random.shuffle(territories);
  while (territories.length > 0) {
    const nests = territories.splice(-COHORT).map(nestIn);
    for (let ant = 0; ant < settings.ants; ant++) for (const nest of nests) if (!nest.isSettled) nest.emit();
    if (performance.now() >= deadline) return;
  }
}

/** The Cross-Entropy Ant System, from today's placement. `pheromone: false` switches its learning off. */
export function ceasPlanner(options: Partial<CeasSettings> = {}): Planner {
  const settings = { ...REBALANCING, ...options };
  return (draft, random, { deadline, iterations = Infinity }) => {
    const scout = new Scout(draft, random);
    let best = { plan: draft.save(), total: draft.total };
    draft.guide(1);
    for (let iteration = 0, stale = 0; iteration < iterations && stale < settings.patience; iteration++, stale++) {
      iterate(draft, scout, settings, random, deadline);
      if (draft.total < best.total - 1e-12) {
        best = { plan: draft.save(), total: draft.total };
        stale = -1;
      }
      if (performance.now() >= deadline) break;
    }
    draft.guide(0);
    draft.load(best.plan);
    return draft.save();
  };
}
