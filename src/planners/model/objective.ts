import { sum } from "../../base/collections.js";
import { movesWithData } from "../../cluster/pins.js";
import { type Goal, type GoalMix, goalScale, goalsIn, SCORE_OF_GOAL, type Scores } from "../../cluster/scores.js";
import type { HeatBrief } from "./heat.js";
import type { Layout } from "./layout.js";
import { CrossTraffic } from "./terms/cross-traffic.js";
import { DataCarried } from "./terms/data-carried.js";
import { Dissatisfaction } from "./terms/dissatisfaction.js";
import { FailureRisk } from "./terms/failure-risk.js";
import { ForeseenHeat } from "./terms/foreseen-heat.js";
import { Imbalance } from "./terms/imbalance.js";
import { NodesUsed, Scatter } from "./terms/nodes-used.js";
import { Separation } from "./terms/separation.js";
import { Stranded } from "./terms/stranded.js";
import type { Term } from "./terms/term.js";

const TERMS: Record<Goal, new (layout: Layout) => Term> = {
  balance: Imbalance,
  traffic: CrossTraffic,
  pack: NodesUsed,
  reliability: FailureRisk,
  cost: Dissatisfaction,
};

const ZERO: Scores = { imbalance: 0, peak: 0, crossTraffic: 0, nodesUsed: 0, failureRisk: 0, dissatisfaction: 0 };

type Part = { term: Term; weight: number };

export class WeightedSum implements Term {
  constructor(private readonly parts: Part[]) {}

  measure(): number {
    return this.parts.reduce((total, { term, weight }) => total + weight * term.measure(), 0);
  }

  change(task: number, from: number, to: number): number {
    let change = 0;
    for (let index = 0; index < this.parts.length; index++) {
      const { term, weight } = this.parts[index]!;
      change += weight * term.change(task, from, to);
    }
    return change;
  }

  move(task: number, from: number, to: number): void {
    for (let index = 0; index < this.parts.length; index++) this.parts[index]!.term.move(task, from, to);
  }
}

/** What a search minimises. `cost` is `goals`, the `together` preference, a drain's stranded tasks and the data that moves; `guide` only shows the way. */
export type Objective = { goals: WeightedSum; cost: WeightedSum; guide: WeightedSum | undefined; heat?: ForeseenHeat };

/** The layout must be at the start, since each score is taken relative to what it is now. */
export function objectiveOf(layout: Layout, mix: GoalMix, price: number, heatBrief?: HeatBrief): Objective {
  const heat = heatBrief && new ForeseenHeat(layout, heatBrief);
  const parts: Part[] = goalsIn(mix).map((goal) => {
    const term = new TERMS[goal](layout);
    return { term, weight: goalScale(mix, goal, { ...ZERO, [SCORE_OF_GOAL[goal]]: term.measure() }) };
  });
  if (heat) parts.push({ term: heat, weight: 1 });
  const grouped = layout.problem.companions.some((groups) => groups.length > 0);
  // Joining a service to its group outweighs the whole objective, and a whole unit of a score that starts near 0.
  const togetherWeight = Math.max(1, sum(parts.map(({ weight }) => weight)));
  const overriding: Part[] = grouped ? [{ term: new Separation(layout), weight: togetherWeight }] : [];
  // A task that is left to Swarm's own drain goes down, which outweighs all the rest.
  if (layout.problem.isDraining)
    overriding.push({
      term: new Stranded(layout),
      weight: togetherWeight * (2 + (grouped ? layout.problem.serviceCount : 0)),
    });
  const carriesData = layout.problem.snapshot.services.some(movesWithData);
  const fares: Part[] = carriesData ? [{ term: new DataCarried(layout), weight: price }] : [];
  const pack = parts.find(({ term }) => term instanceof NodesUsed);
  return {
    goals: new WeightedSum(parts),
    cost: new WeightedSum([...parts, ...overriding, ...fares]),
    guide: pack && new WeightedSum([{ term: new Scatter(layout), weight: pack.weight }]),
    heat,
  };
}
