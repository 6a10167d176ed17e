import type { Highs } from "highs";
import { messageOf, UserError } from "../../base/errors.js";
import { Random } from "../../base/random.js";
import { judge } from "../../cluster/gate.js";
import type { Relocation } from "../../cluster/placement.js";
import type { Snapshot } from "../../cluster/snapshot.js";
import type { PlannerName } from "../../config/sections/plan.js";
import { packExactly } from "../exact/pack.js";
import { Draft, type Solution } from "../model/draft.js";
import { Problem } from "../model/problem.js";
import { sequence } from "../model/sequence.js";
import { movesOf, type Scent } from "../pheromones.js";
import type { PlanOptions } from "../planner.js";
import { plannerNamed } from "../registry.js";
import { Annealer, type Round } from "../search/annealer.js";
import { type Scale, scaleOf } from "../search/schedule.js";
import { trim } from "../search/trim.js";

/** A plan that is worth its moves, with what plans are compared by, and its objective without `together`. */
export type Entry = { solution: Solution; total: number; objective: number };

/** A job stops after `time` milliseconds, or at `until` on the `sharedClock` if that is sooner. */
export type Allowance = { time: number; until: number };

export type Jobs = {
  /** `isCalm` marks a search against heat while no node is hot that moves could cure. */
  survey: {
    input: undefined;
    output: { empty: Entry; budget: number; scale: Scale; setUpTime: number; isCalm: boolean; nodes: number };
  };
  method: {
    input: { planner: PlannerName; allowance: Allowance };
    output: Entry & { warnings: string[]; laid: Scent[] };
  };
  /** `better` uses fewer nodes than `start`. Without a solver there is no output. */
  exact: { input: { start: Solution; allowance: Allowance }; output: { leastNodes?: number; better?: Entry } };
  anneal: {
    input: { start: Solution; budget: number; seed: number; round: Omit<Round, "deadline">; allowance: Allowance };
    output: Entry & { budget: number };
  };
  /** An earlier plan under today's load, if all of its moves are still legal and worth making. */
  restore: { input: Scent[]; output: Entry | undefined };
  order: { input: Solution; output: Relocation[] };
};
export type Job = { [Kind in keyof Jobs]: { kind: Kind; input: Jobs[Kind]["input"] } }[keyof Jobs];
export type Failure = { failure: string; curable: boolean };
export type JobResult<Output = unknown> = { output: Output } | Failure;

/** Milliseconds that all threads agree on. */
export function sharedClock(time = performance.now()): number {
  return performance.timeOrigin + time;
}

function deadlineOf({ time, until }: Allowance): number {
  return Math.min(performance.now() + time, until - performance.timeOrigin);
}

/** Does the portfolio's jobs on one thread. No job's result depends on those before it, so any thread can do any. */
export class JobRunner {
  /** It loads in its own time, so whoever can wait for that sets it before an `exact` job. */
  solver: Highs | undefined;
  private readonly draft: Draft;
  private readonly budget: number;
  private readonly setUpTime: number;

  constructor(
    private readonly snapshot: Snapshot,
    private readonly options: PlanOptions,
  ) {
    const started = performance.now();
    this.draft = new Draft(new Problem(snapshot), options);
    this.budget = this.draft.budget;
    this.setUpTime = performance.now() - started;
  }

  perform(job: Job): JobResult {
    try {
      this.draft.restart(this.budget);
      return { output: this.outputOf(job) };
    } catch (error) {
      return { failure: messageOf(error), curable: error instanceof UserError };
    }
  }

  private outputOf({ kind, input }: Job): Jobs[keyof Jobs]["output"] {
    const { draft, budget, setUpTime } = this;
    switch (kind) {
      case "survey":
        return {
          empty: this.entry(draft.save()),
          budget,
          scale: scaleOf(draft),
          setUpTime,
          isCalm: draft.objective.heat?.heat.hasCurableNode === false,
          nodes: draft.problem.nodeCount,
        };
      case "method":
        return this.method(input);
      case "exact":
        return this.exact(input);
      case "anneal":
        return this.anneal(input);
      case "restore":
        return this.restore(input);
      case "order":
        return this.order(input);
    }
  }

  private method({ planner, allowance }: Jobs["method"]["input"]): Jobs["method"]["output"] {
    const { draft, options } = this;
    const warnings: string[] = [];
    const plan = plannerNamed(planner, options.modelDir, (message) => warnings.push(message));
    const effort = { deadline: deadlineOf(allowance), iterations: options.iterations };
    const trails = { earlier: options.pheromones?.[planner] ?? [], laid: [] };
    if (draft.budget > 0) draft.load(plan(draft, new Random(options.seed), effort, trails));
    trim(draft);
    return { ...this.entry(draft.save()), warnings, laid: trails.laid };
  }

  private exact({ start, allowance }: Jobs["exact"]["input"]): Jobs["exact"]["output"] {
    if (!this.solver) return {};
    const { leastNodes, solution } = packExactly(this.solver, this.draft, start, deadlineOf(allowance));
    return { leastNodes, better: solution && this.entry(solution) };
  }

  private anneal({ start, budget, seed, round, allowance }: Jobs["anneal"]["input"]): Jobs["anneal"]["output"] {
    const { draft } = this;
    const deadline = deadlineOf(allowance);
    const annealer = new Annealer(draft, new Random(seed));
    annealer.offer(start);
    draft.budget = budget;
    annealer.round({ ...round, deadline });
    const narrowed = draft.budget;
    draft.budget = this.budget;
    return { ...this.entry(annealer.finish()), budget: narrowed };
  }

  private restore(moves: Scent[]): Entry | undefined {
    const { draft } = this;
    for (const { task, node } of movesOf(draft.problem, moves))
      if (draft.problem.isMovable[task] && draft.layout.admits(task, node)) draft.move(task, node);
    if (draft.settle()) trim(draft);
    return draft.moves === moves.length ? this.entry(draft.save()) : undefined;
  }

  private order(solution: Solution): Relocation[] {
    const moves = sequence(this.draft, solution);
    const [fault] = judge(this.snapshot, moves, this.options.maxMoves);
    if (fault) throw new Error(`the gate refused its plan: ${fault.reason}`);
    return moves;
  }

  private entry(solution: Solution): Entry {
    const { draft } = this;
    draft.load(solution);
    return { solution: draft.save(), total: draft.total, objective: draft.objective.goals.measure() };
  }
}
