import type { GoalMix } from "../../cluster/scores.js";
import { OrderCheck } from "./order-check.js";
import type { HeatBrief } from "./heat.js";
import { Layout } from "./layout.js";
import { type Objective, objectiveOf } from "./objective.js";
import type { Problem } from "./problem.js";

/** With `heat`, the objective has the foreseen heat as a term beside the goals, and moves cost its price. */
export type Brief = { goal: GoalMix; maxMoves: number; minGain: number; heat?: HeatBrief };

/** A plan as plain data, in no order: `tasks[i]` goes to `nodes[i]`. */
export type Solution = { tasks: Int32Array; nodes: Int32Array; cost: number };

/** A move buys next to nothing when it buys less than this part of the least gain, or than `LEAST_PRICE`. */
const PRICE_OF_MIN_GAIN = 0.25;
const LEAST_PRICE = 1e-6;

/**
 * A plan under construction, scored move by move: what every planner works on. Make one or more `move`s that the
 * layout `admits`, then `settle` to keep them if they are legal, or `undo`. A settled draft always passes the gate.
 */
export class Draft {
  readonly layout: Layout;
  readonly objective: Objective;
  readonly startCost: number;
  /** What the search pays for each move in the plan. */
  readonly price: number;
  /** The movable tasks that a search starts from. Others move only to make room for these. */
  readonly candidates: Int32Array;
  /** The most moves allowed. */
  budget: number;
  /** The objective, with the `together` preference. */
  cost = 0;
  /** How much the guide counts in `energy`; 0 leaves the true objective. */
  guidance = 0;
  /** What each move costs in `energy` beyond its price, where a search puts a value on the budget. */
  toll = 0;
  private guideValue = 0;
  private settledCost = 0;
  private settledGuideValue = 0;
  /** The unsettled moves, as pairs of a task and the node that it left. */
  private readonly journal: number[] = [];
  private readonly orderCheck: OrderCheck;

  constructor(
    readonly problem: Problem,
    readonly brief: Brief,
  ) {
    this.layout = new Layout(problem);
    this.orderCheck = new OrderCheck(this.layout);
    this.price = Math.max(LEAST_PRICE, brief.heat?.price ?? brief.minGain * PRICE_OF_MIN_GAIN);
    this.objective = objectiveOf(this.layout, brief.goal, this.price, brief.heat);
    this.remeasure();
    this.startCost = this.cost;
    this.candidates = this.objective.heat?.worthMoving(problem.movable) ?? problem.movable;
    const affordable = brief.minGain > 0 ? Math.floor(this.cost / brief.minGain + 1e-9) : Infinity;
    this.budget = this.candidates.length === 0 ? 0 : Math.min(brief.maxMoves, problem.movable.length, affordable);
  }

  get moves(): number {
    return this.layout.moved.length;
  }

  /** What plans are compared by: the cost, and the price of the moves. */
  get total(): number {
    return this.cost + this.price * this.moves;
  }

  /** What a search descends: the total, the toll and the guide. */
  get energy(): number {
    return this.total + this.toll * this.moves + this.guidance * this.guideValue;
  }

  /** Whether the moves buy the least gain, on average. */
  get paysItsWay(): boolean {
    return this.startCost - this.cost >= this.brief.minGain * this.moves - 1e-12;
  }

  /** How many more moves the plan would have with this one: 1, 0 or -1. */
  extraMoves(task: number, node: number): number {
    const home = this.problem.home[task]!;
    return Number(this.layout.at[task] === home) - Number(node === home);
  }

  /** What a move would add to the energy, in constant time for all goals but traffic. */
  change(task: number, node: number): number {
    const from = this.layout.at[task]!;
    const fare = (this.price + this.toll) * this.extraMoves(task, node);
    const change = this.objective.cost.change(task, from, node) + fare;
    return this.guidance === 0 ? change : change + this.guidance * this.objective.guide!.change(task, from, node);
  }

  /** Turns the guide on, if the goal has one, or off. */
  guide(strength: number): void {
    this.guidance = this.objective.guide ? strength : 0;
  }

  move(task: number, node: number): void {
    const from = this.layout.at[task]!;
    const { cost, guide } = this.objective;
    this.cost += cost.change(task, from, node);
    if (guide) this.guideValue += guide.change(task, from, node);
    this.shift(task, node);
    this.journal.push(task, from);
  }

  /** Keeps the unsettled moves if the plan is legal with them, and otherwise undoes them. */
  settle(): boolean {
    if (!this.isLegal()) {
      this.undo();
      return false;
    }
    this.keep();
    return true;
  }

  /** Makes one move, if it is legal. */
  attempt(task: number, node: number): boolean {
    if (!this.layout.fits(task, node)) return false;
    this.move(task, node);
    return this.settle();
  }

  undo(): void {
    while (this.journal.length > 0) {
      const from = this.journal.pop()!;
      this.shift(this.journal.pop()!, from);
    }
    this.cost = this.settledCost;
    this.guideValue = this.settledGuideValue;
  }

  isLegal(): boolean {
    const { layout, journal, orderCheck, problem } = this;
    if (this.moves > this.budget) return false;
    for (let entry = 0; entry < journal.length; entry += 2) {
      const task = journal[entry]!;
      if (!layout.isWithinCeilings(layout.at[task]!) || !layout.hasEvenZones(problem.serviceOf[task]!)) return false;
    }
    for (let entry = 0; entry < journal.length; entry += 2) {
      const task = journal[entry]!;
      if (!orderCheck.isClear(layout.at[task]!) || !orderCheck.isClear(problem.home[task]!)) return false;
    }
    return true;
  }

  save(): Solution {
    const tasks = Int32Array.from(this.layout.moved);
    return { tasks, nodes: tasks.map((task) => this.layout.at[task]!), cost: this.cost };
  }

  /** Replaces the plan with one that a draft of the same problem saved, or with the empty plan. */
  load(solution?: Solution): void {
    this.layout.reset();
    solution?.tasks.forEach((task, index) => this.layout.move(task, solution.nodes[index]!));
    this.remeasure();
  }

  /** Forgets all earlier work, so that what a search finds next depends on its seed alone. */
  restart(budget: number): void {
    this.load();
    this.layout.listResidents();
    this.guidance = this.toll = 0;
    this.budget = budget;
  }

  private remeasure(): void {
    this.cost = this.objective.cost.measure();
    this.guideValue = this.objective.guide?.measure() ?? 0;
    this.keep();
  }

  private keep(): void {
    while (this.journal.length > 0) this.journal.pop();
    this.settledCost = this.cost;
    this.settledGuideValue = this.guideValue;
  }

  private shift(task: number, node: number): void {
    const from = this.layout.at[task]!;
    this.objective.cost.move(task, from, node);
    this.objective.guide?.move(task, from, node);
    this.layout.move(task, node);
  }
}
