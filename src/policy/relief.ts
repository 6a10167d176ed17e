import { sum } from "../base/collections.js";
import type { Relocation } from "../cluster/placement.js";
import type { Snapshot } from "../cluster/snapshot.js";
import { Draft } from "../planners/model/draft.js";
import { Problem } from "../planners/model/problem.js";
import { sequence } from "../planners/model/sequence.js";
import { Heat, type Recall } from "./heat.js";

export type ReliefTerms = {
  recall: Recall;
  hot: number;
  /** The heat that a move must remove to be worth a restart. */
  price: number;
  maxMoves: number;
  isBarred: (service: string, node: string) => boolean;
};

type Shift = { task: number; to: number };
/** Moves that stand or fall together, and the heat that they remove beyond their price. */
type Step = { shifts: Shift[]; profit: number };

/** These bound the search on a large swarm: it tries the coolest nodes, and the likeliest ways to make room. */
const TARGETS = 24;
const CLEARINGS = 12;
const LONGEST_CLEARING = 4;

const byProfit = (a: Step, b: Step): number => b.profit - a.profit;

/** Finds the few moves that cool hot and soon-hot nodes. Whatever it returns passes the gate. */
export class Relief {
  private readonly problem: Problem;
  private readonly draft: Draft;
  private readonly heat: Heat;

  constructor(
    snapshot: Snapshot,
    private readonly terms: ReliefTerms,
  ) {
    this.problem = new Problem(snapshot);
    this.draft = new Draft(this.problem, { goal: { balance: 1 }, maxMoves: terms.maxMoves, minGain: 0 });
    this.heat = new Heat(this.problem, terms.recall, terms.hot);
  }

  get hasHotNode(): boolean {
    return this.problem.openNodes.some((node) => this.heat.latest(node) > this.terms.hot);
  }

  /** The heat of the whole swarm after these moves. */
  heatAfter(moves: readonly Relocation[]): number {
    return this.measureAfter(moves, () => sum(Array.from(this.problem.openNodes, (node) => this.heat.of(node))));
  }

  /** The imbalance that the remembered load would have had after these moves. */
  imbalanceAfter(moves: readonly Relocation[]): number {
    return this.measureAfter(moves, () => this.heat.imbalance());
  }

  /** A plan without its barred moves, and without those that were legal only beside them. */
  allowedPart(moves: readonly Relocation[]): Relocation[] {
    const shifts = this.shiftsOf(moves);
    if (shifts.every((shift) => this.isAllowed(shift))) return [...moves];
    for (const shift of shifts) if (this.isAllowed(shift)) this.take([shift]);
    return this.finish();
  }

  /** Keeps those of the suggested moves that are worth their price, and adds the best steps while any is. */
  plan(suggested: readonly Relocation[] = []): Relocation[] {
    for (const shift of this.shiftsOf(suggested))
      if (this.isAllowed(shift) && this.cooling(shift.task) - this.warming(shift) > this.terms.price)
        this.take([shift]);
    while (this.draft.moves < this.draft.budget && this.takeBestStep());
    return this.finish();
  }

  private measureAfter(moves: readonly Relocation[], measure: () => number): number {
    const { heat, problem } = this;
    const shifts = this.shiftsOf(moves);
    for (const { task, to } of shifts) heat.move(task, problem.home[task]!, to);
    const result = measure();
    for (const { task, to } of shifts) heat.move(task, to, problem.home[task]!);
    return result;
  }

  private takeBestStep(): boolean {
    const { heat, problem, terms } = this;
    const coolestFirst = [...problem.openNodes].sort(
      (a, b) => heat.of(a) - heat.of(b) || heat.latest(a) - heat.latest(b),
    );
    const targets = coolestFirst.slice(0, TARGETS);
    for (const source of coolestFirst.filter((node) => heat.of(node) > terms.price).reverse()) {
      if (this.takeBest(this.singleMoves(source, targets, terms.price))) return true;
      if (heat.latest(source) > terms.hot && this.takeBest(this.clearings(source, targets))) return true;
    }
    return false;
  }

  private takeBest(steps: Step[]): boolean {
    return steps.sort(byProfit).some(({ shifts }) => this.take(shifts));
  }

  /** The moves off a node that remove more than `least` heat. */
  private singleMoves(source: number, targets: readonly number[], least: number): Step[] {
    return this.unmoved(source).flatMap((task) => {
      const cooling = this.cooling(task);
      if (cooling <= least) return [];
      return targets
        .filter((to) => this.draft.layout.fits(task, to) && this.isAllowed({ task, to }))
        .map((to) => ({ shifts: [{ task, to }], profit: cooling - this.warming({ task, to }) - this.terms.price }))
        .filter(({ profit }) => profit + this.terms.price > least);
    });
  }

  /** On a full swarm no node has room for a large replica until smaller ones have left it. */
  private clearings(source: number, targets: readonly number[]): Step[] {
    const openings = this.unmoved(source).flatMap((task) => {
      const cooling = this.cooling(task);
      if (cooling <= 2 * this.terms.price) return [];
      return targets
        .filter((to) => this.draft.layout.admits(task, to) && this.isAllowed({ task, to }))
        .map((to) => ({ shifts: [{ task, to }], profit: cooling - this.warming({ task, to }) - this.terms.price }));
    });
    return openings
      .sort(byProfit)
      .slice(0, CLEARINGS)
      .flatMap((opening) => this.cleared(opening, [...new Set([source, ...targets])]) ?? []);
  }

  /** An opening move, and the moves off its target that make it legal and worth its price, if there are such. */
  private cleared(opening: Step, targets: readonly number[]): Step | undefined {
    const { draft, heat, problem } = this;
    const crowded = opening.shifts[0]!.to;
    const step: Step = { shifts: [], profit: 0 };
    let next: Step | undefined = opening;
    let found = false;
    while (next) {
      const { task, to } = next.shifts[0]!;
      draft.move(task, to);
      heat.move(task, problem.home[task]!, to);
      step.shifts.push({ task, to });
      step.profit += next.profit;
      found = step.profit > 0 && draft.isLegal();
      const isOver: boolean = found || step.shifts.length === LONGEST_CLEARING;
      next = isOver ? undefined : this.singleMoves(crowded, targets, 0).sort(byProfit)[0];
    }
    draft.undo();
    for (const { task, to } of step.shifts) heat.move(task, to, problem.home[task]!);
    return found ? step : undefined;
  }

  private unmoved(node: number): number[] {
    return this.problem.natives[node]!.filter((task) => this.draft.layout.at[task] === node);
  }

  private cooling(task: number): number {
    const node = this.problem.home[task]!;
    return this.heat.of(node) - this.heat.with(node, undefined, task);
  }

  private warming({ task, to }: Shift): number {
    return this.heat.with(to, task) - this.heat.of(to);
  }

  private isAllowed({ task, to }: Shift): boolean {
    return !this.terms.isBarred(this.problem.tasks[task]!.service, this.problem.snapshot.nodes[to]!.id);
  }

  private take(shifts: readonly Shift[]): boolean {
    const { draft, heat, problem } = this;
    for (const { task, to } of shifts) {
      if (!draft.layout.admits(task, to)) {
        draft.undo();
        return false;
      }
      draft.move(task, to);
    }
    if (!draft.settle()) return false;
    for (const { task, to } of shifts) heat.move(task, problem.home[task]!, to);
    return true;
  }

  /** Puts the moves in order, and goes back to the start. */
  private finish(): Relocation[] {
    const { draft, heat, problem } = this;
    if (draft.moves === 0) return [];
    for (const task of draft.layout.moved) heat.move(task, draft.layout.at[task]!, problem.home[task]!);
    const moves = sequence(draft, draft.save());
    draft.load();
    return moves;
  }

  private shiftsOf(moves: readonly Relocation[]): Shift[] {
    const { tasks, snapshot } = this.problem;
    return moves.map((move) => ({
      task: tasks.findIndex(({ id }) => id === move.task),
      to: snapshot.nodes.findIndex(({ id }) => id === move.to),
    }));
  }
}
