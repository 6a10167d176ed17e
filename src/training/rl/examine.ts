import { Random } from "../../base/random.js";
import { Draft } from "../../planners/model/draft.js";
import { Problem } from "../../planners/model/problem.js";
import type { RlModel } from "../../planners/rl/model.js";
import { planSingleMoves } from "../../planners/rl/single-moves.js";
import type { SkillName } from "../../planners/rl/skills.js";
import type { Scenario } from "./scenario.js";

const MOVES = 10;

/** The share of the objective that one greedy episode removes, when it plans on the past and meets what came next. */
export function gainOn({ seen, outcome = seen }: Scenario, model: RlModel, skill: SkillName): number {
  const brief = { goal: { [skill === "together" ? "balance" : skill]: 1 }, maxMoves: MOVES, minGain: 0 };
  const effort = { deadline: Infinity, iterations: 1 };
  const plan = planSingleMoves(model, new Draft(new Problem(seen), brief), new Random(1), effort);
  const later = new Draft(new Problem(outcome), brief);
  later.load(plan);
  return later.startCost > 0 ? 1 - later.cost / later.startCost : 0;
}
