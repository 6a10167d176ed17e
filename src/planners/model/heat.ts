import { groupBy, mean, sum, variance } from "../../base/collections.js";
import { isOpen, type Relocation } from "../../cluster/placement.js";
import { RESOURCES, type Snapshot } from "../../cluster/snapshot.js";
import type { Profiles } from "./profiles.js";

/** What a plan against heat is made from. `price` is the heat that a move must remove to be worth a restart. */
export type HeatBrief = { profiles: Profiles; threshold: number; price: number };

/** A node starts to count as hot this far below the threshold, which leaves headroom on the targets of moves. */
const HEADROOM = 0.08;
/** Far above the threshold, heat still grows, so that a node too hot for one move to cure is relieved too. */
const EXCESS_WEIGHT = 0.5;
/** A node that comes within `margin` of the threshold counts a little, so that a move goes where it will last. */
const NEAR = { margin: 0.25, weight: 0.05, fading: 0.5 };

/** The present counts for this many of the moments just before it, and those fade with this power of their age. */
const PRESENT_WEIGHT = 6;
const FADING = 0.55;
/** Jobs run by the clock, so the moments an hour and a day before the coming ones count for more. */
const HOURLY = { moments: 12, factor: 1.6 };
const DAILY = { moments: 288, ahead: 6, weight: 0.15 };

const KINDS = RESOURCES.length;

/** Rises smoothly from 0, through a half at the threshold, to 1 and a little more. */
function heatAt(excess: number): number {
  const rise = 1 + excess * (1 / HEADROOM);
  if (rise <= 1) return (rise * rise * rise) / 2;
  const rest = Math.max(0, 2 - rise);
  return 1 - (rest * rest * rest) / 2 + EXCESS_WEIGHT * excess;
}

function weightAt(age: number): number {
  if (age === 0) return PRESENT_WEIGHT;
  const hourly = (age + 1) % HOURLY.moments === 0 ? HOURLY.factor : 1;
  const daily = (age + DAILY.ahead) % DAILY.moments <= DAILY.ahead && age > DAILY.ahead ? DAILY.weight : 0;
  return hourly * (2 / (age + 1)) ** FADING + daily;
}

function normalised(moments: number, weightOf: (age: number) => number): Float64Array {
  const weights = Float64Array.from({ length: moments }, (_, age) => weightOf(age));
  const total = sum(weights);
  return weights.map((weight) => weight / total);
}

function peaksOf(loads: Float32Array, moments: number): Float32Array {
  const peaks = new Float32Array(loads.length / moments);
  for (let series = 0, cell = 0; series < peaks.length; series++) {
    let peak = 0;
    for (let age = 0; age < moments; age++, cell++) if (loads[cell]! > peak) peak = loads[cell]!;
    peaks[series] = peak;
  }
  return peaks;
}

/**
 * Foresees how much of the coming time each node will be hot, from its replicas' history. Whole moments are added up,
 * so replicas that peak together are seen to. Nodes and tasks are numbered as in the snapshot.
 */
export class Heat {
  readonly openNodes: number[];
  private readonly moments: number;
  /** By age. The present counts most, and yesterday's peak still counts. */
  private readonly weights: Float64Array;
  private readonly nearWeights: Float64Array;
  /** By node, resource and age. */
  private readonly loads: Float32Array;
  /** By node or task, and resource. They show without a walk through the history that a node is cool. */
  private readonly nodePeaks: Float32Array;
  private readonly taskPeaks: Float32Array;
  private readonly tasksOn: number[][];
  private readonly scratch: Float32Array;

  constructor(
    private readonly snapshot: Snapshot,
    readonly brief: HeatBrief,
  ) {
    const { nodes, tasks } = snapshot;
    const { moments } = brief.profiles;
    this.moments = moments;
    this.openNodes = [...nodes.keys()].filter((node) => isOpen(nodes[node]!));
    this.weights = normalised(moments, weightAt);
    this.nearWeights = normalised(moments, (age) => (age + 3) ** -NEAR.fading);
    this.scratch = new Float32Array(moments);
    this.loads = new Float32Array(nodes.length * KINDS * moments);
    const tasksOn = groupBy(tasks.keys(), (task) => tasks[task]!.node);
    this.tasksOn = nodes.map(({ id }) => tasksOn.get(id) ?? []);
    nodes.forEach(({ outside }, node) => {
      const row = this.rowOf(node).fill(outside.cpu, 0, moments).fill(outside.memory, moments);
      for (const task of this.tasksOn[node]!) this.add(row, task * KINDS, 1);
    });
    this.nodePeaks = peaksOf(this.loads, moments);
    this.taskPeaks = peaksOf(brief.profiles.loads, moments);
  }

  /** Whether the node was above the threshold in the last few minutes. */
  isHot(node: number): boolean {
    const size = this.snapshot.nodes[node]!;
    const row = this.rowOf(node);
    return RESOURCES.some((resource, kind) => row[kind * this.moments]! > this.brief.threshold * size[resource]);
  }

  get hasHotNode(): boolean {
    return this.openNodes.some((node) => this.isHot(node));
  }

  /** The weighted share of remembered moments at which the node would have been hot, had these tasks come and gone. */
  of(node: number, arriving: readonly number[] = [], leaving: readonly number[] = []): number {
    const { moments, scratch } = this;
    let heat = 0;
    for (let kind = 0; kind < KINDS; kind++) {
      const size = this.snapshot.nodes[node]![RESOURCES[kind]!];
      let highest = this.nodePeaks[node * KINDS + kind]!;
      for (const task of arriving) highest += this.taskPeaks[task * KINDS + kind]!;
      if (highest <= (this.brief.threshold - NEAR.margin) * size) continue;
      const start = (node * KINDS + kind) * moments;
      for (let age = 0; age < moments; age++) scratch[age] = this.loads[start + age]!;
      for (const task of arriving) this.add(scratch, task * KINDS + kind, 1);
      for (const task of leaving) this.add(scratch, task * KINDS + kind, -1);
      heat += this.heatOfSeries(scratch, size);
    }
    return heat;
  }

  /**
   * The tasks whose move could pay for itself. Below the threshold, the first task to leave a node cools it most. A
   * hot node may have to lose several before it cools at all.
   */
  worthMoving(): number[] {
    const { price } = this.brief;
    return this.openNodes.flatMap((node) => {
      const heat = this.of(node);
      if (heat <= price) return [];
      return this.tasksOn[node]!.filter((task) => this.isHot(node) || heat - this.of(node, [], [task]) > price);
    });
  }

  /** The heat of the whole swarm after these moves. */
  after(moves: readonly Relocation[]): number {
    return sum(this.eachNodeAfter(moves, (node, arriving, leaving) => this.of(node, arriving, leaving)));
  }

  /** The imbalance that the remembered load would have had after these moves. */
  imbalanceAfter(moves: readonly Relocation[]): number {
    const { moments, snapshot } = this;
    const rows = this.eachNodeAfter(moves, (node, arriving, leaving) => {
      const row = this.rowOf(node).slice();
      for (const task of arriving) this.add(row, task * KINDS, 1);
      for (const task of leaving) this.add(row, task * KINDS, -1);
      return row.map((load, cell) => load / snapshot.nodes[node]![cell < moments ? "cpu" : "memory"]);
    });
    const imbalanceAt = (age: number): number =>
      Math.sqrt(mean(RESOURCES.map((_, kind) => variance(rows.map((row) => row[kind * moments + age]!)))));
    return sum(this.weights.map((weight, age) => weight * imbalanceAt(age)));
  }

  private eachNodeAfter<T>(
    moves: readonly Relocation[],
    measure: (node: number, arriving: number[], leaving: number[]) => T,
  ): T[] {
    const { nodes, tasks } = this.snapshot;
    const numbered = moves.map((move) => ({ ...move, index: tasks.findIndex(({ id }) => id === move.task) }));
    const tasksAt = (end: "from" | "to", node: number): number[] =>
      numbered.filter((move) => move[end] === nodes[node]!.id).map(({ index }) => index);
    return this.openNodes.map((node) => measure(node, tasksAt("to", node), tasksAt("from", node)));
  }

  private rowOf(node: number): Float32Array {
    const width = KINDS * this.moments;
    return this.loads.subarray(node * width, (node + 1) * width);
  }

  private heatOfSeries(series: Float32Array, size: number): number {
    const { weights, nearWeights } = this;
    const { threshold } = this.brief;
    const perUnit = 1 / size;
    let hot = 0;
    let near = 0;
    for (let age = 0; age < series.length; age++) {
      const excess = series[age]! * perUnit - threshold;
      if (excess <= -NEAR.margin) continue;
      const nearness = excess < 0 ? NEAR.margin + excess : NEAR.margin;
      near += nearWeights[age]! * nearness * nearness;
      if (excess > -HEADROOM) hot += weights[age]! * heatAt(excess);
    }
    return hot + (NEAR.weight * near) / NEAR.margin ** 2;
  }

  /** Adds the profiles' series from number `first` on, for as far as the row goes. */
  private add(row: Float32Array, first: number, sign: number): void {
    const { loads } = this.brief.profiles;
    const start = first * this.moments;
    for (let cell = 0; cell < row.length; cell++) row[cell]! += sign * loads[start + cell]!;
  }
}
