import { groupBy, mean, sum, variance } from "../../base/collections.js";
import { isOpen, type Relocation } from "../../cluster/placement.js";
import { RESOURCES, type Snapshot } from "../../cluster/snapshot.js";
import { costToCome, HeatInputs, type HeatWeights, LEVELS } from "./heat-network.js";
import type { Profiles } from "./profiles.js";

/** What a plan against heat is made from. `price` is the heat that a move must remove to be worth a restart. */
export type HeatBrief = { profiles: Profiles; threshold: number; price: number; weights: HeatWeights };

/**
 * The heat of one hot step. At the default `policy.minRelief`, a move must promise 0.4 of a step. That is more than it
 * costs in training, since a search picks the moves whose promise is most overstated.
 */
const HEAT_A_STEP = 0.075;
/** Far above the threshold, heat still grows, so that a node too hot for one move to cure is relieved too. */
const EXCESS_WEIGHT = 0.3;
/** In the remembered imbalance, the present counts for this many moments, and those before it fade with this power of their age. */
const PRESENT_WEIGHT = 6;
const FADING = 0.55;

const KINDS = RESOURCES.length;

function weightsByAge(moments: number): Float64Array {
  const weights = Float64Array.from({ length: moments }, (_, age) =>
    age ? (2 / (age + 1)) ** FADING : PRESENT_WEIGHT,
  );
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
  private readonly inputs: HeatInputs;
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
    this.inputs = new HeatInputs(moments);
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

  /** Whether a node is hot without a replica that would make any node hot by itself. */
  get hasCurableNode(): boolean {
    const { moments, openNodes, snapshot, brief } = this;
    const limits = RESOURCES.map(
      (resource) => brief.threshold * Math.max(...openNodes.map((node) => snapshot.nodes[node]![resource])),
    );
    const fitsNowhere = (task: number): boolean =>
      limits.some((limit, kind) => brief.profiles.loads[(task * KINDS + kind) * moments]! > limit);
    return openNodes.some((node) => this.isHot(node) && !this.tasksOn[node]!.some(fitsNowhere));
  }

  /** The hot time and the moves that are foreseen for the node, had these tasks come and gone. */
  of(node: number, arriving: readonly number[] = [], leaving: readonly number[] = []): number {
    const { moments, scratch } = this;
    let heat = 0;
    for (let kind = 0; kind < KINDS; kind++) {
      const size = this.snapshot.nodes[node]![RESOURCES[kind]!];
      let highest = this.nodePeaks[node * KINDS + kind]!;
      for (const task of arriving) highest += this.taskPeaks[task * KINDS + kind]!;
      if (highest <= (this.brief.threshold + LEVELS[0]!) * size) continue;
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
    return sum(weightsByAge(moments).map((weight, age) => weight * imbalanceAt(age)));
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
    const { threshold, weights } = this.brief;
    const excess = Math.max(0, series[0]! / size - threshold);
    return HEAT_A_STEP * costToCome(weights, this.inputs.read(series, size, threshold)) + EXCESS_WEIGHT * excess;
  }

  /** Adds the profiles' series from number `first` on, for as far as the row goes. */
  private add(row: Float32Array, first: number, sign: number): void {
    const { loads } = this.brief.profiles;
    const start = first * this.moments;
    for (let cell = 0; cell < row.length; cell++) row[cell]! += sign * loads[start + cell]!;
  }
}
