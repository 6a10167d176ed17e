import type { Highs } from "highs";
import { sum } from "../../base/collections.js";
import type { Draft } from "../model/draft.js";
import { DIMENSIONS } from "../model/problem.js";
import { allowedSkew, EACH_DIMENSION, type Group, type Packing } from "./packing.js";
import { Program, type Terms } from "./program.js";

/**
 * - `possible`: fractions of tasks, each at its lightest. If this has no solution, no plan keeps only these nodes.
 * - `fill`: whole tasks, and those on the kept nodes stay.
 * - `shuffle`: whole tasks, and any may move.
 */
export type Strictness = "possible" | "fill" | "shuffle";

/** The variables of one service on one node: how many of its tasks leave, and how many arrive. */
type Cell = { group: Group; node: number; leaving: number; arriving: number };

/** Any solution will do, since local search then takes out the moves that it does not need. */
const ANY_SOLUTION = 1;

/** Puts every movable task on one of the kept nodes. */
export class Assignment {
  private readonly program = new Program();
  private readonly cells: Cell[][];

  constructor(
    private readonly packing: Packing,
    private readonly kept: readonly number[],
    private readonly strictness: Strictness,
    maxMoves: number,
  ) {
    this.cells = packing.groups.map((group) => this.cellsOf(group));
    kept.forEach((node, at) =>
      this.requireRoom(
        node,
        this.cells.map((cells) => cells[at]!),
      ),
    );
    const arrivals = this.cells.flat().map(({ arriving }): Terms[number] => [arriving, 1]);
    this.program.require(0, arrivals, maxMoves);
  }

  isImpossible(solver: Highs, deadline: number): boolean {
    return this.program.solve(solver, deadline).isInfeasible;
  }

  /** Leaves the draft with the solution, and says whether there is one that the rules pass. */
  solveInto(draft: Draft, solver: Highs, deadline: number): boolean {
    const { values } = this.program.solve(solver, deadline, ANY_SOLUTION);
    draft.load();
    if (!values) return false;
    const moves = this.cells.flatMap((cells) => {
      const { tasksOn } = cells[0]!.group;
      const growth = new Map(
        cells.map(({ node, leaving, arriving }) => [node, Math.round(values[arriving]! - values[leaving]!)]),
      );
      const tasks = [...tasksOn].flatMap(([node, own]) =>
        own.slice(0, Math.max(0, -(growth.get(node) ?? -own.length))),
      );
      const targets = [...growth].flatMap(([node, count]) => Array<number>(Math.max(0, count)).fill(node));
      return tasks.map((task, index) => ({ task, node: targets[index]! }));
    });
    for (const { task, node } of moves) {
      if (!draft.layout.admits(task, node)) {
        draft.undo();
        return false;
      }
      draft.move(task, node);
    }
    return draft.settle();
  }

  private cellsOf(group: Group): Cell[] {
    const { program, kept, strictness } = this;
    const { allowed, rivals } = this.packing.problem;
    const { service, tasks, tasksOn, most, fixed } = group;
    const isWhole = strictness !== "possible";
    const held = (node: number): number => tasksOn.get(node)?.length ?? 0;
    const cells = kept.map((node) => {
      const limit = isWhole
        ? this.hasRival(service, node)
          ? 0
          : allowed[service]!.limit[node]! - fixed[node]!
        : most[node]!;
      const leaving = program.variable(
        strictness === "fill" || (isWhole && rivals[service]!.length > 0) ? 0 : held(node),
        0,
        isWhole,
      );
      // A plan may swap a heavy replica for a light one, though the search never does.
      const arriving = program.variable(Math.max(0, limit - (isWhole ? held(node) : 0)), Number(isWhole), isWhole);
      if (!isWhole) program.require(-Infinity, growthOf([{ leaving, arriving }]), limit - held(node));
      return { group, node, leaving, arriving };
    });
    const homeless = tasks.length - sum(kept.map(held));
    program.require(homeless, growthOf(cells), homeless);
    for (const { zoneOf, zones } of allowed[service]!.zonings) {
      const [skew, fewest] = [allowedSkew(group, zoneOf, zones), program.variable(Infinity, 0, false)];
      for (let zone = 0; zone < zones; zone++) {
        const inZone = cells.filter(({ node }) => zoneOf[node] === zone);
        const there = sum(inZone.map(({ node }) => held(node) + fixed[node]!));
        program.require(-there, [...growthOf(inZone), [fewest, -1]], skew - there);
      }
    }
    return cells;
  }

  private hasRival(service: number, node: number): boolean {
    const { rivals, firstTask, home } = this.packing.problem;
    return rivals[service]!.flat().some(
      (rival) => rival !== service && home.subarray(firstTask[rival], firstTask[rival + 1]).includes(node),
    );
  }

  private requireRoom(node: number, cells: readonly Cell[]): void {
    const { problem, room } = this.packing;
    const isWhole = this.strictness !== "possible";
    for (const dimension of EACH_DIMENSION) {
      const cell = node * DIMENSIONS + dimension;
      const demandOf = (task: number | undefined): number =>
        task === undefined ? 0 : problem.demand[task * DIMENSIONS + dimension]!;
      const free = room[cell]! - sum(problem.natives[node]!.map(demandOf));
      // In shares of the node, since the solver's tolerances are absolute.
      const size = problem.endCeiling[cell]!;
      const terms = cells.flatMap(({ group, leaving, arriving }): Terms => [
        [arriving, (isWhole ? group.heaviest : group.lightest)[dimension]! / size],
        [leaving, -demandOf(group.tasksOn.get(node)?.[0]) / size],
      ]);
      this.program.require(-Infinity, terms, free / size);
    }
    if (!isWhole) return;
    for (const members of new Set(problem.rivals.flat())) {
      const rivalling = cells.filter(({ group }) => members.includes(group.service));
      this.program.require(
        0,
        rivalling.map(({ arriving }) => [arriving, 1]),
        1,
      );
    }
  }
}

function growthOf(cells: readonly Pick<Cell, "leaving" | "arriving">[]): Terms {
  return cells.flatMap(({ leaving, arriving }): Terms => [
    [arriving, 1],
    [leaving, -1],
  ]);
}
