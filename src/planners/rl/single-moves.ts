import type { Random } from "../../base/random.js";
import type { Draft, Solution } from "../model/draft.js";
import type { Effort } from "../planner.js";
import { Agent, type Sight } from "./agent.js";
import type { RlModel } from "./model.js";
import { skillsFor } from "./skills.js";

const SIGHT: Sight = { tasks: 192, nodes: 256 };
const SURVEYS = 8;
/** An episode ends after so many turns in a row that do not bring S to a new high. */
const IDLE_TURNS = 12;
/** The search ends after so many episodes in a row without a better plan. */
const STALL_LIMIT = 24;
const BLURS = [0, 0.1, 0.3];

type Episode = { solution: Solution; total: number };

/** Follows the agent, and returns the best state that it passed through. */
function runEpisode(agent: Agent, draft: Draft, deadline: number): Episode {
  const surveyEvery = Math.max(4, Math.ceil(draft.budget / SURVEYS));
  let best = { moves: 0, cost: draft.cost, total: draft.total };
  let lowestEnergy = draft.energy;
  for (let turn = 0, idle = 0; idle < IDLE_TURNS && draft.moves < draft.budget; turn++) {
    if (performance.now() >= deadline) break;
    if (turn % surveyEvery === 0 || idle === IDLE_TURNS / 2) agent.survey();
    const choice = agent.choose(SIGHT);
    if (choice) agent.act(choice.task, choice.node);
    if (draft.total < best.total) best = { moves: draft.moves, cost: draft.cost, total: draft.total };
    idle = draft.energy < lowestEnergy ? 0 : idle + 1;
    lowestEnergy = Math.min(lowestEnergy, draft.energy);
  }
  // No task moves twice, so a saved plan lists its moves in the order of the episode.
  const { tasks, nodes } = draft.save();
  const solution = { tasks: tasks.slice(0, best.moves), nodes: nodes.slice(0, best.moves), cost: best.cost };
  return { solution, total: best.total };
}

/** The best plan of some episodes, one for each iteration. The first is greedy. */
export function planSingleMoves(model: RlModel, draft: Draft, random: Random, effort: Effort): Solution {
  const { deadline, iterations = Infinity } = effort;
  const mix = skillsFor(draft);
  let best: Episode = { solution: draft.save(), total: draft.total };
  draft.guide(1);
  for (let episode = 0, idle = 0; episode < iterations && idle < STALL_LIMIT; episode++, idle++) {
    if (performance.now() >= deadline) break;
    const agent = new Agent(draft, model.networks, mix, random);
    agent.blur = BLURS[episode % BLURS.length]!;
    const outcome = runEpisode(agent, draft, deadline);
    if (outcome.total < best.total - 1e-12) [best, idle] = [outcome, 0];
    draft.load();
  }
  draft.guide(0);
  return best.solution;
}
