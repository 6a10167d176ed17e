import type { Random } from "../../base/random.js";
import { type CallGraph, callGraphOf } from "../model/call-graph.js";
import type { Draft } from "../model/draft.js";

const PROBES = 6;
const LARGEST_PARTY = 6;
/** The chance that a link is not followed, so that parts of a party move too. */
const LEFT_BEHIND = 0.2;

/** Draws moves that are worth pricing, for any goal. Most of all possible moves are not. */
export class MoveSampler {
  private readonly graph: CallGraph | undefined;
  /** The candidates, those with the best move first. */
  private readonly ranked: Int32Array;
  /** By task: the best target found for it, and what that would change. */
  private readonly hint: Int32Array;
  private readonly promise: Float64Array;

  constructor(
    private readonly draft: Draft,
    private readonly random: Random,
  ) {
    const { problem, brief } = draft;
    this.graph = brief.goal.traffic ? callGraphOf(problem) : undefined;
    this.ranked = draft.candidates.slice();
    this.hint = problem.home.slice();
    this.promise = new Float64Array(problem.tasks.length);
  }

  /** Ranks the tasks by what they could gain from the draft as it stands, were there room. */
  survey(): void {
    const { draft, hint, promise } = this;
    for (const task of this.ranked) {
      let best = 1e9;
      for (let probe = 0; probe < PROBES; probe++) {
        const node = probe === 0 ? hint[task]! : this.target(task);
        if (node === draft.layout.at[task]) continue;
        const change = draft.change(task, node);
        if (change >= best || !draft.layout.admits(task, node)) continue;
        best = change;
        hint[task] = node;
      }
      promise[task] = best;
    }
    this.ranked.sort((a, b) => promise[a]! - promise[b]! || a - b);
  }

  /** Any candidate, but mostly a promising one. */
  task(): number {
    const draw = this.random.next();
    return this.ranked[Math.floor(draw * draw * draw * this.ranked.length)]!;
  }

  bestKnownTarget(task: number): number {
    return this.hint[task]!;
  }

  /** A node for a task: its best so far, one that runs a peer, one that the plan fills, or any that is allowed. */
  target(task: number): number {
    const { random } = this;
    const { layout, problem } = this.draft;
    const service = problem.serviceOf[task]!;
    const draw = random.next();
    if (draw < 0.1) return this.hint[task]!;
    const peer = draw < 0.7 ? this.peerOf(service) : -1;
    if (peer >= 0) return layout.at[problem.firstTask[peer]! + random.below(problem.replicas(peer))]!;
    if (draw < 0.5 && layout.moved.length > 0) return layout.at[layout.moved[random.below(layout.moved.length)]!]!;
    const { targets } = problem.allowed[service]!;
    return targets[random.below(targets.length)]!;
  }

  /** A movable task on the node, or -1. */
  resident(node: number): number {
    const residents = this.draft.layout.residents[node]!;
    return residents.length === 0 ? -1 : residents[this.random.below(residents.length)]!;
  }

  /** A movable replica of a service that the task would like to be beside, or -1. */
  partner(task: number): number {
    const { problem } = this.draft;
    const peer = this.peerOf(problem.serviceOf[task]!);
    if (peer < 0) return -1;
    const partner = problem.firstTask[peer]! + this.random.below(problem.replicas(peer));
    return problem.isMovable[partner] ? partner : -1;
  }

  /** Another movable replica of the task's service in the task's zone, or -1. */
  twinIn(task: number, zoneOf: Int32Array): number {
    const { layout, problem } = this.draft;
    const service = problem.serviceOf[task]!;
    for (let probe = 0; probe < 2 * PROBES; probe++) {
      const twin = problem.firstTask[service]! + this.random.below(problem.replicas(service));
      if (twin !== task && problem.isMovable[twin] && zoneOf[layout.at[twin]!] === zoneOf[layout.at[task]!])
        return twin;
    }
    return -1;
  }

  /** The task, and those on its node that it is linked to, directly or through one another. */
  partyOf(task: number): number[] {
    const { graph } = this;
    const { layout, problem } = this.draft;
    const node = layout.at[task]!;
    const party = [task];
    for (let index = 0; graph && index < party.length; index++) {
      const service = problem.serviceOf[party[index]!]!;
      for (let link = graph.first[service]!; link < graph.first[service + 1]! && party.length < LARGEST_PARTY; link++) {
        const peer = graph.peer[link]!;
        if (layout.count[peer * problem.nodeCount + node] === 0 || this.random.next() < LEFT_BEHIND) continue;
        const other = layout.residents[node]!.find((one) => problem.serviceOf[one] === peer && !party.includes(one));
        if (other !== undefined) party.push(other);
      }
    }
    return party;
  }

  /** A service that this one would like to be beside, or -1. Of two links drawn, the heavier wins. */
  private peerOf(service: number): number {
    const { graph, random } = this;
    const groups = this.draft.problem.companions[service]!;
    if (groups.length > 0 && random.next() < 0.5) return random.pick(random.pick(groups));
    if (!graph) return -1;
    const first = graph.first[service]!;
    const links = graph.first[service + 1]! - first;
    if (links === 0) return -1;
    const one = first + random.below(links);
    const other = first + random.below(links);
    return graph.peer[graph.weight[one]! > graph.weight[other]! ? one : other]!;
  }
}
