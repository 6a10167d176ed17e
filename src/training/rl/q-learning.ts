import { sum } from "../../base/collections.js";
import type { Random } from "../../base/random.js";
import { Adam } from "../../learning/adam.js";
import { Tape } from "../../learning/tape.js";
import { Draft } from "../../planners/model/draft.js";
import { Layout } from "../../planners/model/layout.js";
import { Problem } from "../../planners/model/problem.js";
import { Agent, type Sight } from "../../planners/rl/agent.js";
import type { RlModel } from "../../planners/rl/model.js";
import { DISCOUNT } from "../../planners/rl/paper.js";
import { type SkillName, SKILLS } from "../../planners/rl/skills.js";
import { ReplayMemory } from "./replay.js";
import type { Scenario } from "./scenario.js";

/** A round plays some scenarios with the network held still, and then takes some steps of descent. */
export type Course = { skill: SkillName; rounds: number; scenarios: number; steps: number; rate: number };

const SIGHT: Sight = { tasks: 16, nodes: 12 };
const EPISODES_OF_A_SCENARIO = 3;
const MOST_TURNS = 48;
const LEAST_EXPLORATION = 0.25;
const MEMORY = 40_000;
const BATCH = 64;
const HUBER_DELTA = 0.3;

/** Plays moves under the load that followed, and gives S(t+1) − S(t) for each. */
function rewarder(skill: SkillName, outcome: Problem): (task: number, node: number) => number {
  const layout = new Layout(outcome);
  const { Score, Guide } = SKILLS[skill];
  const terms = [new Score(layout), ...(Guide ? [new Guide(layout)] : [])];
  for (const term of terms) term.measure();
  return (task, node) => {
    const from = layout.at[task]!;
    const reward = -sum(terms.map((term) => term.change(task, from, node)));
    for (const term of terms) term.move(task, from, node);
    layout.move(task, node);
    return reward;
  };
}

/** Q-learning of one of a model's networks, in place: ε-greedy episodes, a replay memory and Adam. */
export class QLearner {
  private readonly memory: ReplayMemory;
  private readonly optimiser: Adam;

  constructor(
    private readonly model: RlModel,
    private readonly course: Course,
    private readonly random: Random,
  ) {
    this.memory = new ReplayMemory(SKILLS[course.skill].View.inputs, MEMORY);
    this.optimiser = new Adam(model.networks[course.skill].variables, 1);
  }

  /** Yields the mean loss after each round. */
  *rounds(nextScenario: () => Scenario): Generator<number> {
    const { rounds, scenarios, rate } = this.course;
    for (let round = 0; round < rounds; round++) {
      const remaining = 1 - round / rounds;
      const exploration = Math.max(LEAST_EXPLORATION, 1 - (5 * round) / rounds);
      for (let count = 0; count < scenarios; count++) this.practise(nextScenario(), exploration);
      yield this.descend(rate * remaining);
    }
  }

  private practise({ seen, outcome }: Scenario, exploration: number): void {
    const problem = new Problem(seen);
    const later = outcome ? new Problem(outcome) : problem;
    // The draft keeps the rules. Its own score plays no part.
    const maxMoves = Math.min(MOST_TURNS, 3 * problem.nodeCount);
    const draft = new Draft(problem, { goal: { balance: 1 }, maxMoves, minGain: 0 });
    for (let episode = 0; episode < EPISODES_OF_A_SCENARIO; episode++) {
      draft.load();
      this.play(draft, later, exploration);
    }
  }

  private play(draft: Draft, outcome: Problem, exploration: number): void {
    const { skill } = this.course;
    const agent = new Agent(draft, this.model.networks, [{ name: skill, weight: 1 }], this.random);
    const { view, inputs } = agent.critics[0]!;
    const rewardFor = rewarder(skill, outcome);
    agent.survey();
    for (let best = agent.choose(SIGHT); best && draft.moves < draft.budget;) {
      const { task, node } = (this.random.next() < exploration && agent.explore()) || best;
      view.describe(task, draft.layout.at[task]!, node, inputs);
      const described = inputs.slice();
      const moved = agent.act(task, node);
      best = agent.choose(SIGHT);
      // To stop is always an action, and is worth 0.
      if (moved)
        this.memory.add(described, (rewardFor(task, node) + DISCOUNT * Math.max(0, best?.value ?? 0)) / view.unit);
    }
  }

  private descend(rate: number): number {
    const { skill, steps } = this.course;
    let total = 0;
    for (let step = 0; step < steps && this.memory.size > 0; step++) {
      const { inputs, targets } = this.memory.sample(this.random, BATCH);
      const tape = new Tape();
      const loss = tape.huberLoss(this.model.networks[skill].forward(tape, inputs), targets, HUBER_DELTA);
      tape.backward(loss);
      this.optimiser.step(rate);
      total += loss.data[0]!;
    }
    return total / steps;
  }
}
