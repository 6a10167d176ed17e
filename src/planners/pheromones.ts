import { goalName } from "../cluster/scores.js";
import type { Snapshot } from "../cluster/snapshot.js";
import type { Problem } from "./model/problem.js";
import type { PlanOptions, Proposal, Proposer } from "./planner.js";

/** Pheromone on one move. It goes by names, since tasks and their numbers change from round to round. */
export type Scent = { service: string; from: string; to: string; strength: number };

/** What a method lays in this round, and what it laid in the last. */
export type Trails = { earlier: readonly Scent[]; laid: Scent[] };

/** By method. */
export type Pheromones = Record<string, Scent[]>;

/** The plan of the round before, and the method that made it. */
export type StandingPlan = { planner: string; moves: Scent[] };

export function scentOf({ tasks, snapshot }: Problem, task: number, node: number, strength: number): Scent {
  return { service: tasks[task]!.service, from: tasks[task]!.node, to: snapshot.nodes[node]!.id, strength };
}

/** The earlier moves that can still be made, each with a task of its own. */
export function movesOf(
  problem: Problem,
  scents: readonly Scent[],
): { task: number; node: number; strength: number }[] {
  const { snapshot, natives, tasks } = problem;
  const numberOf = new Map(snapshot.nodes.map(({ id }, node) => [id, node]));
  const taken = new Set<number>();
  return scents.flatMap(({ service, from, to, strength }) => {
    const task = natives[numberOf.get(from) ?? -1]?.find(
      (each) => tasks[each]!.service === service && !taken.has(each),
    );
    const node = numberOf.get(to);
    if (task === undefined || node === undefined) return [];
    taken.add(task);
    return { task, node, strength };
  });
}

function standingPlanOf({ tasks }: Snapshot, { planner, moves }: Proposal): StandingPlan {
  const serviceOf = new Map(tasks.map(({ id, service }) => [id, service]));
  return {
    planner,
    moves: moves.map(({ task, from, to }) => ({ service: serviceOf.get(task)!, from, to, strength: 1 })),
  };
}

/** Carries the ants' pheromones, and the plan, from each round to the next, apart for each objective. */
export class PheromoneMemory {
  private readonly kept = new Map<string, Pick<PlanOptions, "pheromones" | "standing">>();

  around(propose: Proposer): Proposer {
    return async (snapshot, options) => {
      const objective = options.heat ? "heat" : goalName(options.goal);
      const proposal = await propose(snapshot, { ...options, ...this.kept.get(objective) });
      // A plan against heat is carried out at once, and a raw plan is the method's alone.
      const standing = options.heat || !options.polish ? undefined : standingPlanOf(snapshot, proposal);
      this.kept.set(objective, { pheromones: proposal.pheromones, standing });
      return proposal;
    };
  }
}
