import type { Random } from "../../base/random.js";
import type { Draft } from "../model/draft.js";
import type { Scout } from "./scout.js";

/** How many second moves are priced for each first one, which costs several times as much to make and undo. */
const FOLLOW_UPS = 6;

/** The small changes of local search. Each is kept only if it is legal and leaves the energy below `ceiling`. */
export class Steps {
  constructor(
    private readonly draft: Draft,
    private readonly scout: Scout,
    private readonly random: Random,
  ) {}

  any(ceiling: number): void {
    const { draft } = this;
    const draw = this.random.next();
    if (draft.moves === 0 || draw < (draft.moves < draft.budget ? 0.3 : 0.02))
      this.relocate(this.scout.task(), ceiling);
    else if (draw < 0.4) this.relocate(this.movedTask(), ceiling);
    else if (draw < 0.65) this.exchange(ceiling);
    else if (draw < 0.8) this.trade(ceiling);
    else this.swap(draw < 0.9 ? this.movedTask() : this.scout.task(), ceiling);
    if (draft.moves === 0) this.swap(this.scout.task(), ceiling);
  }

  /** One task goes elsewhere, or back home. */
  private relocate(task: number, ceiling: number): void {
    const node = this.random.next() < 0.05 ? this.draft.problem.home[task]! : this.scout.target(task);
    this.finish(task, node, ceiling);
  }

  /** One move is dropped for another: often to the same target, or from the same source. */
  private exchange(ceiling: number): void {
    const { draft, scout, random } = this;
    const dropped = this.movedTask();
    const target = draft.layout.at[dropped]!;
    const source = draft.problem.home[dropped]!;
    if (!this.begin(dropped, source)) return;
    const overfull = !draft.layout.isWithinCeilings(source);
    for (let tries = 0; tries < FOLLOW_UPS; tries++) {
      const task = overfull || random.next() < 0.35 ? scout.resident(source) : scout.task();
      if (this.finish(task, random.next() < 0.5 ? target : scout.target(task), ceiling)) return;
    }
    draft.undo();
  }

  /** Two moves trade their targets. */
  private trade(ceiling: number): void {
    const { at } = this.draft.layout;
    const one = this.movedTask();
    const other = this.movedTask();
    const vacated = at[one]!;
    if (!this.draft.layout.admits(other, vacated) || !this.begin(one, at[other]!)) return;
    if (!this.finish(other, vacated, ceiling)) this.draft.undo();
  }

  /** A task goes to a node, and one there makes way or a peer follows it. Other moves are dropped to pay for that. */
  private swap(task: number, ceiling: number): void {
    const { draft, scout, random } = this;
    const { layout, problem } = draft;
    const vacated = layout.at[task]!;
    const node = scout.target(task);
    if (!this.begin(task, node)) return;
    const spare = vacated === problem.home[task] || random.next() < 0.3 ? 1 : 0;
    for (let drops = 0; drops < 2 && draft.moves > 1 && draft.moves + spare > draft.budget; drops++) {
      const dropped = this.movedTask();
      if (dropped !== task) this.begin(dropped, problem.home[dropped]!);
    }
    const roomy = layout.isWithinCeilings(node);
    for (let tries = 0; tries < FOLLOW_UPS; tries++) {
      const partner = roomy && tries % 2 === 0 ? scout.partner(task) : -1;
      const other = partner >= 0 ? partner : scout.resident(node);
      const target = partner >= 0 ? node : random.next() < 0.6 ? vacated : scout.target(other);
      if (other !== task && this.finish(other, target, ceiling)) return;
    }
    draft.undo();
  }

  private begin(task: number, node: number): boolean {
    if (!this.draft.layout.admits(task, node)) return false;
    this.draft.move(task, node);
    return true;
  }

  /** Prices a last move. True when it was made, and the whole step has then been kept or undone. */
  private finish(task: number, node: number, ceiling: number): boolean {
    const { draft } = this;
    if (draft.moves + draft.extraMoves(task, node) > draft.budget || !draft.layout.admits(task, node)) return false;
    if (draft.energy + draft.change(task, node) >= ceiling || !draft.layout.hasRoom(task, node)) return false;
    draft.move(task, node);
    draft.settle();
    return true;
  }

  private movedTask(): number {
    const { moved } = this.draft.layout;
    return moved[this.random.below(moved.length)]!;
  }
}
