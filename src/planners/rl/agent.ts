import type { Random } from "../../base/random.js";
import type { Draft } from "../model/draft.js";
import type { MoveNetwork } from "./move-network.js";
import { SKILLS, type SkillMix, type SkillName } from "./skills.js";
import { drawTarget, friendsOf } from "./targets.js";
import type { View } from "./views/view.js";

/** A move, and its Q-value in units of the objective. */
export type Choice = { task: number; node: number; value: number };

/** How many tasks and nodes the agent weighs for one move. There are too many pairs to weigh them all. */
export type Sight = { tasks: number; nodes: number };

type Critic = { network: MoveNetwork; view: View; scale: number; inputs: Float32Array };

const PROBES = 3;
const SURVEY_PROBES = 6;

/** One episode on an empty draft. It chooses by the networks' Q-values and the rules, and never asks the scorer. */
export class Agent {
  readonly critics: Critic[];
  /** Each Q-value is blurred by up to this share of itself, so that episodes differ. */
  blur = 0;
  private readonly friends: number[][];
  /** The tasks that have not had their turn, the most promising first. */
  private readonly waiting: number[];
  /** By task: the best target found for it, and that move's value. */
  private readonly hint: Int32Array;
  private readonly promise: Float64Array;
  private readonly best: Choice = { task: -1, node: -1, value: -Infinity };

  constructor(
    private readonly draft: Draft,
    networks: Record<SkillName, MoveNetwork>,
    mix: SkillMix,
    private readonly random: Random,
  ) {
    const { layout, problem } = draft;
    this.critics = mix.map(({ name, weight }) => {
      const view = new SKILLS[name].View(layout);
      const inputs = new Float32Array(SKILLS[name].View.inputs);
      return { network: networks[name], view, scale: weight * view.unit, inputs };
    });
    this.friends = friendsOf(problem, mix);
    this.waiting = Array.from(draft.candidates);
    this.hint = problem.home.slice();
    this.promise = new Float64Array(problem.tasks.length);
  }

  /** Q(s, a). A mix of goals adds its networks' values, as the objective adds their scores. */
  value(task: number, node: number): number {
    const from = this.draft.layout.at[task]!;
    let value = 0;
    for (let index = 0; index < this.critics.length; index++) {
      const { network, view, scale, inputs } = this.critics[index]!;
      view.describe(task, from, node, inputs);
      value += scale * network.value(inputs);
    }
    return value;
  }

  /** Ranks the waiting tasks by the best of a few moves each. */
  survey(): void {
    const { hint, promise } = this;
    for (const task of this.waiting) {
      promise[task] = -Number.MAX_VALUE;
      for (let probe = 0; probe < SURVEY_PROBES; probe++) {
        const node = probe === 0 ? hint[task]! : this.anyTarget(task);
        if (!this.draft.layout.fits(task, node)) continue;
        const value = this.value(task, node);
        if (value <= promise[task]!) continue;
        promise[task] = value;
        hint[task] = node;
      }
    }
    this.waiting.sort((a, b) => promise[b]! - promise[a]! || a - b);
  }

  /** The legal move of highest value in sight: a sample first, then the best node for its task, and the reverse. */
  choose(sight: Sight): Choice | undefined {
    const { best, waiting } = this;
    best.value = -Infinity;
    const tasks = Math.min(sight.tasks, waiting.length);
    for (let draw = 0; draw < tasks; draw++) {
      const task = draw < tasks / 2 || tasks === waiting.length ? waiting[draw]! : this.promisingTask();
      this.consider(task, this.hint[task]!);
      for (let probe = 0; probe < PROBES; probe++) this.consider(task, this.anyTarget(task));
    }
    if (best.value === -Infinity) return undefined;
    this.considerNodes(best.task, sight.nodes);
    const { task, node } = best;
    for (let rank = 0; rank < tasks; rank++) this.consider(waiting[rank]!, node);
    if (best.task !== task) this.considerNodes(best.task, sight.nodes);
    return { ...best };
  }

  /** A legal move drawn without regard to its value, if a few draws find one. */
  explore(): Omit<Choice, "value"> | undefined {
    for (let draw = 0; draw < SURVEY_PROBES && this.waiting.length > 0; draw++) {
      const task = this.promisingTask();
      const node = this.anyTarget(task);
      if (this.draft.layout.fits(task, node)) return { task, node };
    }
    return undefined;
  }

  /** Gives a task its one turn. False if the move could not be put in a safe order. */
  act(task: number, node: number): boolean {
    const from = this.draft.layout.at[task]!;
    this.waiting.splice(this.waiting.indexOf(task), 1);
    if (!this.draft.attempt(task, node)) return false;
    for (const { view } of this.critics) view.moved?.(task, from, node);
    return true;
  }

  private anyTarget(task: number): number {
    return drawTarget(this.draft.layout, this.friends, task, this.random);
  }

  private promisingTask(): number {
    const draw = this.random.next();
    return this.waiting[Math.floor(draw * draw * this.waiting.length)]!;
  }

  private considerNodes(task: number, most: number): void {
    const { allowed, serviceOf } = this.draft.problem;
    const { targets } = allowed[serviceOf[task]!]!;
    const stride = Math.ceil(targets.length / most);
    for (let index = this.random.below(stride); index < targets.length; index += stride)
      this.consider(task, targets[index]!);
  }

  private consider(task: number, node: number): void {
    if (!this.draft.layout.fits(task, node)) return;
    const exact = this.value(task, node);
    const value = this.blur === 0 ? exact : exact * (1 - this.blur * this.random.next());
    if (value <= this.best.value) return;
    this.best.task = task;
    this.best.node = node;
    this.best.value = value;
  }
}
