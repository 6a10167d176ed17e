import type { Random } from "../../base/random.js";
import type { Draft } from "../model/draft.js";
import type { MoveSampler } from "./move-sampler.js";

const MOST_TARGETS = 128;
const MOST_RUINED = 6;
const CANDIDATES = 48;

/** The node where a task fits at the least energy, or -1. Of more allowed nodes than `most`, an even sample is tried. */
export function bestTarget(draft: Draft, task: number, most = Infinity, offset = 0): number {
  const { targets } = draft.problem.allowed[draft.problem.serviceOf[task]!]!;
  const stride = Math.max(1, Math.ceil(targets.length / most));
  let best = -1;
  let least = Infinity;
  for (let index = offset % stride; index < targets.length; index += stride) {
    const node = targets[index]!;
    if (!draft.layout.admits(task, node)) continue;
    const change = draft.change(task, node);
    if (change >= least || !draft.layout.fits(task, node)) continue;
    best = node;
    least = change;
  }
  return best;
}

/** Moves every movable task off a node, the largest first, and leaves that unsettled. False when one fits nowhere. */
export function evacuate(draft: Draft, node: number, offset = 0): boolean {
  const { tasks } = draft.problem;
  for (const task of draft.layout.residents[node]!.toSorted((a, b) => tasks[b]!.cpu - tasks[a]!.cpu || a - b)) {
    const target = bestTarget(draft, task, MOST_TARGETS, offset);
    if (target < 0) return false;
    draft.move(task, target);
  }
  return true;
}

/** Sends the given tasks home where the rules let them, and leaves that unsettled. */
export function undoMoves(draft: Draft, tasks: readonly number[]): void {
  const { home } = draft.problem;
  for (const task of tasks) if (draft.layout.admits(task, home[task]!)) draft.move(task, home[task]!);
}

/** Ruin and rebuild: the large changes of local search, kept on the same terms as the small ones. */
export class Rebuilder {
  constructor(
    private readonly draft: Draft,
    private readonly sampler: MoveSampler,
    private readonly random: Random,
  ) {}

  any(ceiling: number): void {
    const { draft } = this;
    const done = draft.brief.goal.pack && this.random.next() < 0.9 ? this.emptyNode() : this.replan();
    if (done && draft.energy < ceiling) draft.settle();
    else draft.undo();
  }

  /** Empties a node, perhaps after refilling another, which frees both room and moves. */
  private emptyNode(): boolean {
    const { draft, random } = this;
    const { layout, problem } = draft;
    const node = layout.at[random.pick(problem.movable)]!;
    if (layout.residents[node]!.length > 2 * draft.budget) return false;
    const spare = draft.moves > 0 ? problem.home[random.pick(layout.moved)]! : node;
    if (layout.residents[spare]!.length === 0 && random.next() < 0.7) this.transplant(node, spare);
    else if (random.next() < 0.3) undoMoves(draft, problem.natives[spare]!);
    return evacuate(draft, node, random.below(problem.nodeCount));
  }

  /** Gives an emptied node what another holds. Where it had sent a twin away, that returns and is replaced. */
  private transplant(from: number, to: number): void {
    const { draft } = this;
    const { layout, problem } = draft;
    for (const task of layout.residents[from]!.slice()) {
      if (!layout.hasRoom(task, to)) continue;
      const twin = problem.natives[to]!.find(
        (native) => problem.serviceOf[native] === problem.serviceOf[task] && layout.at[native] !== to,
      );
      const target = twin === undefined || problem.home[task] === to ? to : layout.at[twin]!;
      if (target !== to) undoMoves(draft, [twin!]);
      if (layout.admits(task, target)) draft.move(task, target);
    }
  }

  /** Drops a few moves that share a node or a service, and spends the budget again greedily. */
  private replan(): boolean {
    const { draft, random } = this;
    const { at, moved } = draft.layout;
    const { home, serviceOf } = draft.problem;
    if (moved.length === 0) return false;
    const seed = random.pick(moved);
    const related = moved.filter(
      (task) => at[task] === at[seed] || home[task] === home[seed] || serviceOf[task] === serviceOf[seed],
    );
    const ruined = random.shuffle(related).slice(0, 2 + random.below(MOST_RUINED - 1));
    const vacated = ruined.map((task) => at[task]!);
    undoMoves(draft, ruined);
    for (let added = 0; added <= ruined.length && draft.moves < draft.budget; added++)
      if (!this.addBest(ruined, vacated)) break;
    return true;
  }

  private addBest(ruined: readonly number[], vacated: readonly number[]): boolean {
    const { draft, sampler, random } = this;
    let best = { task: -1, node: -1, change: 0 };
    for (let candidate = 0; candidate < CANDIDATES; candidate++) {
      const task = candidate % 3 === 0 ? random.pick(ruined) : sampler.task();
      const node = candidate % 2 === 0 ? random.pick(vacated) : sampler.target(task);
      if (!draft.layout.admits(task, node)) continue;
      const change = draft.change(task, node);
      if (change < best.change && draft.layout.fits(task, node)) best = { task, node, change };
    }
    if (best.task >= 0) draft.move(best.task, best.node);
    return best.task >= 0;
  }
}
