import { groupBy, mean, sum, variance } from "../base/collections.js";
import { type Load, type Resource, RESOURCES, type Task } from "../cluster/snapshot.js";
import type { Problem } from "../planners/model/problem.js";

/** A replica's load in the last few minutes, and its five-minute means before that: oldest first, 0 where unknown. */
export type Recollection = { latest?: Load; earlier?: Record<Resource, ArrayLike<number>> };
export type Recall = (task: Task) => Recollection;

/** A node starts to count as hot this far below the threshold, which leaves headroom on the targets of moves. */
const HEADROOM = 0.08;
/** Far above the threshold, heat still grows, so that a node too hot for one move to cure is relieved too. */
const EXCESS_WEIGHT = 0.5;
/** The present counts for this many of the moments just before it. */
const PRESENT_WEIGHT = 8;

/** Rises smoothly from 0, through a half at the threshold, to 1 and a little more. */
function heatAt(excess: number): number {
  const rise = 1 + excess / HEADROOM;
  if (rise <= 0) return 0;
  if (rise <= 1) return (rise * rise * rise) / 2;
  const rest = Math.max(0, 2 - rise);
  return 1 - (rest * rest * rest) / 2 + EXCESS_WEIGHT * excess;
}

/** Weights that sum to 1 and fall slowly with age: the present counts most, and yesterday's peak still counts. */
function weightsByAge(moments: number): Float64Array {
  const weights = Float64Array.from({ length: moments }, (_, age) =>
    age === 0 ? PRESENT_WEIGHT : Math.sqrt(2 / (age + 1)),
  );
  const total = sum(weights);
  return weights.map((weight) => weight / total);
}

/** CPU and memory in turn, newest first. A moment of which nothing is known is taken to be like the present. */
function profileOf(task: Task, { latest = task, earlier }: Recollection, moments: number): Float32Array {
  const profile = new Float32Array(2 * moments);
  const length = earlier?.cpu.length ?? 0;
  for (let age = 0; age < moments; age++) {
    const step = length - age;
    const known = age > 0 && step >= 0 && earlier!.cpu[step]! + earlier!.memory[step]! > 0;
    profile[2 * age] = known ? earlier!.cpu[step]! : latest.cpu;
    profile[2 * age + 1] = known ? earlier!.memory[step]! : latest.memory;
  }
  return profile;
}

/**
 * A node's heat is roughly its chance of being hot soon: the share of remembered moments at which the replicas that
 * it has now would have made it hot. Whole moments are added up, so replicas that peak together are seen to.
 */
export class Heat {
  private readonly weights: Float64Array;
  private readonly profiles: Float32Array[];
  private readonly loads: Float64Array[];
  private readonly nothing: Float32Array;
  private readonly heats: number[];

  constructor(
    private readonly problem: Problem,
    recall: Recall,
    private readonly threshold: number,
  ) {
    const { tasks, home, snapshot } = problem;
    const records = tasks.map(recall);
    const moments = 1 + records.reduce((most, { earlier }) => Math.max(most, earlier?.cpu.length ?? 0), 0);
    this.weights = weightsByAge(moments);
    this.nothing = new Float32Array(2 * moments);
    this.profiles = tasks.map((task, index) => profileOf(task, records[index]!, moments));
    this.averageTwins();
    this.loads = snapshot.nodes.map(({ outside }) => {
      const load = new Float64Array(2 * moments).fill(outside.cpu);
      for (let cell = 1; cell < load.length; cell += 2) load[cell] = outside.memory;
      return load;
    });
    home.forEach((node, task) => this.book(task, node, 1));
    this.heats = snapshot.nodes.map((_, node) => this.with(node));
  }

  of(node: number): number {
    return this.heats[node]!;
  }

  /** The node's highest utilisation in the last few minutes. */
  latest(node: number): number {
    const size = this.problem.snapshot.nodes[node]!;
    return Math.max(...RESOURCES.map((resource, cell) => this.loads[node]![cell]! / size[resource]));
  }

  /** The node's heat if one task arrived and another left. */
  with(node: number, arriving?: number, leaving?: number): number {
    const { weights, threshold } = this;
    const { cpu, memory } = this.problem.snapshot.nodes[node]!;
    const [perCore, perByte] = [1 / cpu, 1 / memory];
    const load = this.loads[node]!;
    const more = arriving === undefined ? this.nothing : this.profiles[arriving]!;
    const less = leaving === undefined ? this.nothing : this.profiles[leaving]!;
    let heat = 0;
    for (let age = 0, cell = 0; age < weights.length; age++, cell += 2) {
      const cores = (load[cell]! + more[cell]! - less[cell]!) * perCore;
      const bytes = (load[cell + 1]! + more[cell + 1]! - less[cell + 1]!) * perByte;
      heat += weights[age]! * (heatAt(cores - threshold) + heatAt(bytes - threshold));
    }
    return heat;
  }

  /** The swarm's imbalance, as a mean over the remembered moments. */
  imbalance(): number {
    const { openNodes, snapshot } = this.problem;
    const utilisations = (resource: Resource, cell: number): number[] =>
      Array.from(openNodes, (node) => this.loads[node]![cell]! / snapshot.nodes[node]![resource]);
    const imbalanceAt = (age: number): number =>
      Math.sqrt(mean(RESOURCES.map((resource, offset) => variance(utilisations(resource, 2 * age + offset)))));
    return sum(this.weights.map((weight, age) => weight * imbalanceAt(age)));
  }

  move(task: number, from: number, to: number): void {
    this.book(task, from, -1);
    this.book(task, to, 1);
    for (const node of [from, to]) this.heats[node] = this.with(node);
  }

  private book(task: number, node: number, sign: number): void {
    const load = this.loads[node]!;
    const profile = this.profiles[task]!;
    for (let cell = 0; cell < load.length; cell++) load[cell]! += sign * profile[cell]!;
  }

  /** Swarm chooses which of a node's replicas goes, so each counts for their mean. */
  private averageTwins(): void {
    const { tasks, home, serviceOf, nodeCount } = this.problem;
    for (const twins of groupBy(tasks.keys(), (task) => serviceOf[task]! * nodeCount + home[task]!).values()) {
      if (twins.length === 1) continue;
      const average = this.nothing.slice();
      for (const twin of twins) this.profiles[twin]!.forEach((load, cell) => (average[cell]! += load / twins.length));
      for (const twin of twins) this.profiles[twin] = average;
    }
  }
}
