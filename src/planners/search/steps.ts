import type { Random } from "../../base/random.js";
import type { Draft } from "../model/draft.js";
import type { MoveSampler } from "./move-sampler.js";

/** How many second moves are priced for each first one, which costs several times as much to make and undo. */
const FOLLOW_UPS = 6;
/** The shares of all steps that go to these two kinds, where they apply. */
const CONVOYS = 0.2;
const TOLLED_SINGLES = 0.3;
const SINGLE_TRIES = 4;

/** The small changes of local search. Each is kept only if it is legal and leaves the energy below `ceiling`. */
export class Steps {
  constructor(
    private readonly draft: Draft,
    private readonly sampler: MoveSampler,
    private readonly random: Random,
  ) {}

  any(ceiling: number): void {
    const { draft } = this;
    if (draft.moves > 0 && draft.brief.goal.traffic && this.random.next() < CONVOYS) return this.convoy(ceiling);
    if (draft.moves > 0 && draft.toll > 0 && this.random.next() < TOLLED_SINGLES) return this.single(ceiling);
    const draw = this.random.next();
    if (draft.moves === 0 || draw < (draft.moves < draft.budget ? 0.3 : 0.02))
      this.relocate(this.sampler.task(), ceiling);
    else if (draw < 0.4) this.relocate(this.movedTask(), ceiling);
    else if (draw < 0.65) this.exchange(ceiling);
    else if (draw < 0.8) this.trade(ceiling);
    else this.swap(draw < 0.9 ? this.movedTask() : this.sampler.task(), ceiling);
    if (draft.moves === 0) this.swap(this.sampler.task(), ceiling);
  }

  /** One task goes elsewhere, or back home. */
  private relocate(task: number, ceiling: number): void {
    const node = this.random.next() < 0.05 ? this.draft.problem.home[task]! : this.sampler.target(task);
    this.finish(task, node, ceiling);
  }

  /** Under a toll, a move can be dropped or added on its own merit, which is far cheaper to price than an exchange. */
  private single(ceiling: number): void {
    const { draft, sampler, random } = this;
    for (let tries = 0; tries < SINGLE_TRIES; tries++) {
      const draw = random.next();
      const task = draw < 0.5 ? this.movedTask() : sampler.task();
      if (this.finish(task, draw < 0.15 ? draft.problem.home[task]! : sampler.target(task), ceiling)) return;
    }
  }

  /** One move is dropped for another: often to the same target, or from the same source. */
  private exchange(ceiling: number): void {
    const { draft, sampler, random } = this;
    const dropped = this.movedTask();
    const target = draft.layout.at[dropped]!;
    const source = draft.problem.home[dropped]!;
    if (!this.begin(dropped, source)) return;
    if (!draft.layout.hasEvenZones(draft.problem.serviceOf[dropped]!)) return this.evenOut(dropped, target, ceiling);
    const overfull = !draft.layout.isWithinCeilings(source);
    for (let tries = 0; tries < FOLLOW_UPS; tries++) {
      const task = overfull || random.next() < 0.35 ? sampler.resident(source) : sampler.task();
      if (this.finish(task, random.next() < 0.5 ? target : sampler.target(task), ceiling)) return;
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
    const { draft, sampler, random } = this;
    const { layout, problem } = draft;
    const vacated = layout.at[task]!;
    const node = sampler.target(task);
    if (!this.begin(task, node)) return;
    const spare = vacated === problem.home[task] || random.next() < 0.3 ? 1 : 0;
    for (let drops = 0; drops < 2 && draft.moves > 1 && draft.moves + spare > draft.budget; drops++) {
      const dropped = this.movedTask();
      if (dropped !== task) this.begin(dropped, problem.home[dropped]!);
    }
    if (!layout.hasEvenZones(problem.serviceOf[task]!)) return this.evenOut(task, vacated, ceiling);
    const roomy = layout.isWithinCeilings(node);
    for (let tries = 0; tries < FOLLOW_UPS; tries++) {
      const partner = roomy && tries % 2 === 0 ? sampler.partner(task) : -1;
      const other = partner >= 0 ? partner : sampler.resident(node);
      const target = partner >= 0 ? node : random.next() < 0.6 ? vacated : sampler.target(other);
      if (other !== task && this.finish(other, target, ceiling)) return;
    }
    draft.undo();
  }

  /** A task and the peers beside it go together: each to its home, all to the home of one, or all to another peer. */
  private convoy(ceiling: number): void {
    const { draft, sampler, random } = this;
    const party = sampler.partyOf(this.movedTask());
    if (party.length < 2) return;
    const member = random.pick(party);
    const draw = random.next();
    const node = draw < 0.5 ? draft.problem.home[member]! : sampler.target(member);
    for (const task of party) this.begin(task, draw < 0.15 ? draft.problem.home[task]! : node);
    if (draft.energy < ceiling) draft.settle();
    else draft.undo();
  }

  /** A move across zones is often legal only if a twin crosses the other way. */
  private evenOut(task: number, vacated: number, ceiling: number): void {
    const { draft, sampler, random } = this;
    const { problem } = draft;
    const service = problem.serviceOf[task]!;
    const { zoneOf } = random.pick(problem.allowed[service]!.zonings);
    const twin = sampler.twinIn(task, zoneOf);
    for (let tries = 0; twin >= 0 && tries < 3 * FOLLOW_UPS; tries++) {
      const node = tries === 0 ? problem.home[twin]! : sampler.target(twin);
      if (zoneOf[node] === zoneOf[vacated] && this.finish(twin, node, ceiling)) return;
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
    if (draft.moves + draft.extraMoves(task, node) > draft.budget || node === draft.layout.at[task]) return false;
    if (draft.energy + draft.change(task, node) >= ceiling) return false;
    if (!draft.layout.hasRoom(task, node) || !draft.layout.admits(task, node)) return false;
    draft.move(task, node);
    draft.settle();
    return true;
  }

  private movedTask(): number {
    const { moved } = this.draft.layout;
    return moved[this.random.below(moved.length)]!;
  }
}
