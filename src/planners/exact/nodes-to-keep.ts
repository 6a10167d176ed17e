import type { Highs } from "highs";
import { groupBy, sum } from "../../base/collections.js";
import type { Draft } from "../model/draft.js";
import { DIMENSIONS } from "../model/problem.js";
import { allowedSkew, EACH_DIMENSION, type Group, type Packing } from "./packing.js";
import { Program, type Terms } from "./program.js";

/** Sums in another order, and the solver's own tolerance, must not raise a bound. */
const ROUNDING = 1e-6;

/**
 * Which nodes to keep, judged by totals alone: room, places for each service's replicas, zones and the number of moves.
 * Every legal plan meets these, so the least count here is a lower bound. Node `n` is variable `n`.
 */
export class NodesToKeep {
  private readonly program = new Program();
  private readonly open: number[];

  constructor(
    private readonly packing: Packing,
    draft: Draft,
  ) {
    const { problem, anchored, groups } = packing;
    this.open = [...problem.openNodes];
    // The costs differ by less than a half in all, so they only choose among sets of one size.
    const appeals = this.appeals();
    for (let node = 0; node < problem.nodeCount; node++)
      this.program.variable(Number(this.open.includes(node)), 1 - appeals[node]! / (2 * problem.nodeCount), true);
    for (const node of this.open) if (anchored[node]) this.program.require(1, [[node, 1]], 1);
    this.requireRoom();
    for (const group of groups) this.requirePlaces(group);
    this.requireFewMoves(draft);
  }

  /** The least count that is still possible, and such a set if one was found in time. */
  next(solver: Highs, deadline: number): { least: number; kept?: number[] } {
    const { isInfeasible, values, bound } = this.program.solve(solver, deadline, 0.25 / (this.open.length || 1));
    if (isInfeasible) return { least: Infinity };
    const least = Number.isFinite(bound) ? Math.max(0, Math.ceil(bound - ROUNDING)) : 0;
    return { least, kept: values && this.open.filter((node) => values[node]! > 0.5) };
  }

  /** Rules out this set, and every part of it. */
  ruleOut(kept: readonly number[]): void {
    const others = this.open.filter((node) => !kept.includes(node));
    this.program.require(
      1,
      this.each(others, () => 1),
      Infinity,
    );
  }

  /** From 0 to 1. Large nodes leave more slack for whole tasks, and full ones save moves. */
  private appeals(): number[] {
    const { snapshot, natives } = this.packing.problem;
    const shares = (values: number[]): number[] => values.map((value) => value / Math.max(1e-9, ...values));
    const [cores, bytes] = [
      shares(snapshot.nodes.map(({ cpu }) => cpu)),
      shares(snapshot.nodes.map(({ memory }) => memory)),
    ];
    return shares(natives.map((tasks) => tasks.length)).map(
      (full, node) => 0.4 * (cores[node]! + bytes[node]!) + 0.19 * full,
    );
  }

  private each(nodes: readonly number[], coefficient: (node: number) => number): Terms {
    return nodes.map((node) => [node, coefficient(node)]);
  }

  /** For each set of nodes that some service is confined to, and for all nodes: room for what cannot leave the set. */
  private requireRoom(): void {
    const { groups, room, problem } = this.packing;
    const reachOf = ({ most }: Group): number[] => this.open.filter((node) => most[node]! > 0);
    const classes = [...groupBy(groups, (group) => reachOf(group).join()).values()].map((members) => ({
      members,
      reach: reachOf(members[0]!),
    }));
    for (const nodes of [this.open, ...classes.map(({ reach }) => reach)]) {
      const inside = new Set(nodes);
      const confined = classes.filter(({ reach }) => reach.every((node) => inside.has(node)));
      const tasks = confined.flatMap(({ members }) => members.flatMap((group) => group.tasks));
      for (const dimension of EACH_DIMENSION) {
        const needed = sum(tasks.map((task) => problem.demand[task * DIMENSIONS + dimension]!));
        const share = (node: number): number => Math.min(1, room[node * DIMENSIONS + dimension]! / needed);
        if (needed > 0) this.program.require(1 - ROUNDING, this.each(nodes, share), Infinity);
      }
    }
  }

  private requirePlaces(group: Group): void {
    const { room, problem } = this.packing;
    const { tasks, most, fixed, lightest, service } = group;
    const fitting = (node: number, dimension: number): number =>
      lightest[dimension]! > 0
        ? Math.floor(room[node * DIMENSIONS + dimension]! / lightest[dimension]! + ROUNDING)
        : Infinity;
    const places = (node: number): number =>
      Math.min(most[node]!, ...EACH_DIMENSION.map((each) => fitting(node, each)));
    this.program.require(tasks.length, this.each(this.open, places), Infinity);
    for (const { zoneOf, zones } of problem.allowed[service]!.zonings) {
      const zoned = sum(
        this.open.map((node) => (zoneOf[node]! < 0 ? 0 : fixed[node]! + (group.tasksOn.get(node)?.length ?? 0))),
      );
      const fewest = Math.ceil((zoned - (zones - 1) * allowedSkew(group, zoneOf, zones)) / zones);
      for (let zone = 0; zone < zones; zone++) {
        const nodes = this.open.filter((node) => zoneOf[node] === zone);
        const wanted = fewest - sum(nodes.map((node) => fixed[node]!));
        if (wanted > 0) this.program.require(wanted, this.each(nodes, places), Infinity);
      }
    }
  }

  /** Every task of a node that is not kept is a move, which counts against the budget and must buy the least gain. */
  private requireFewMoves({ brief, problem }: Draft): void {
    const { natives, movable, companions } = problem;
    const staying = (node: number): number => natives[node]!.length;
    this.program.require(movable.length - brief.maxMoves, this.each(this.open, staying), Infinity);
    if (companions.some((groups) => groups.length > 0)) return;
    const inUse = this.open.filter((node) => this.packing.anchored[node] || staying(node) > 0).length;
    const nodesAMove = brief.minGain * inUse;
    const terms = this.each(this.open, (node) => 1 - nodesAMove * staying(node));
    this.program.require(-Infinity, terms, inUse - nodesAMove * movable.length + ROUNDING);
  }
}
