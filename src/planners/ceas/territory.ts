import type { Random } from "../../base/random.js";
import type { Draft } from "../model/draft.js";
import type { MoveSampler } from "../search/move-sampler.js";

/** A nest works on so many replicas and nodes at a time, which bounds its tables on a swarm of any size. */
const MOST_REPLICAS = 8;
const MOST_NODES = 8;
/** Of those, at most so many are there because the plan already moves them. */
const MOST_REVIEWED = 6;
const PROBES = 16;

/** The best move that a few probes found for a replica. */
export type Prospect = { task: number; node: number; gain: number };

/** The replicas that a species' ants carry, and the nodes that they visit. */
export type Territory = { service: number; tasks: number[]; nodes: number[] };

export function prospectFor(draft: Draft, sampler: MoveSampler, task: number): Prospect {
  const best = { task, node: -1, gain: 0 };
  for (let probe = 0; probe < PROBES; probe++) {
    const node = sampler.target(task);
    if (!draft.layout.admits(task, node)) continue;
    const gain = -draft.change(task, node);
    if (gain <= best.gain || !draft.layout.fits(task, node)) continue;
    best.node = node;
    best.gain = gain;
  }
  return best;
}

/**
 * The moves that a service has in the plan, to be thought over, and its best prospects, of which there is one for each
 * movable replica. Undefined when it has no move, and no prospect that gains more than `least`.
 */
export function territoryOf(
  { layout: { at }, problem: { home, serviceOf } }: Draft,
  prospects: readonly Prospect[],
  least: number,
  random: Random,
): Territory | undefined {
  const away = prospects.map(({ task }) => task).filter((task) => at[task] !== home[task]);
  const reviewed = random.shuffle(away).slice(0, MOST_REVIEWED);
  if (away.length === 0 && prospects.every(({ gain }) => gain <= least)) return undefined;
  const promising = prospects.filter(({ gain }) => gain > 0).sort((a, b) => b.gain - a.gain);
  const tasks = [...new Set([...reviewed, ...promising.map(({ task }) => task)])].slice(0, MOST_REPLICAS);
  const nodes = [...new Set([...reviewed.map((task) => at[task]!), ...promising.map(({ node }) => node)])];
  return { service: serviceOf[tasks[0]!]!, tasks, nodes: nodes.slice(0, MOST_NODES) };
}
