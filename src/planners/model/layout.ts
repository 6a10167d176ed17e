import { DIMENSIONS, type Problem } from "./problem.js";

/** Less than this is what rounding left of nothing. */
export const TRACE = 1e-11;

/** A service's replicas in each zone of one preference, and the widest gap between zones that a plan may leave. */
type Spread = { zoneOf: Int32Array; counts: Int32Array; allowed: number };

function skew(counts: Int32Array): number {
  let most = 0;
  let fewest = counts[0] ?? 0;
  for (let zone = 0; zone < counts.length; zone++) {
    most = Math.max(most, counts[zone]!);
    fewest = Math.min(fewest, counts[zone]!);
  }
  return most - fewest;
}

function shiftZones({ zoneOf, counts }: Spread, from: number, to: number): void {
  if (zoneOf[from]! >= 0) counts[zoneOf[from]!]!--;
  if (zoneOf[to]! >= 0) counts[zoneOf[to]!]!++;
}

function enlist(list: number[], places: Int32Array, task: number): void {
  places[task] = list.length;
  list.push(task);
}

function delist(list: number[], places: Int32Array, task: number): void {
  const last = list.pop()!;
  if (last === task) return;
  list[places[task]!] = last;
  places[last] = places[task]!;
}

/** Where each task is in a plan under construction, with the books that the gate's rules read. */
export class Layout {
  readonly at: Int32Array;
  /** By service and node: the replicas there, and how many more that is than before the plan. */
  readonly count: Uint16Array;
  readonly growth: Int16Array;
  /** By node and dimension: all that is there, and the part of it that the plan brought. */
  readonly use: Float64Array;
  readonly arrived: Float64Array;
  /** By node: arrivals that must wait for a rival to leave. */
  readonly contested: Int32Array;
  /** The tasks that are away from home. */
  readonly moved: number[] = [];
  /** By node: the movable tasks that are there. */
  readonly residents: number[][];
  private readonly spreads: Spread[][];
  private readonly placeInMoved: Int32Array;
  private readonly placeOnNode: Int32Array;

  constructor(readonly problem: Problem) {
    const { nodeCount, serviceCount, home, serviceOf, firstTask } = problem;
    this.at = home.slice();
    this.count = new Uint16Array(serviceCount * nodeCount);
    this.growth = new Int16Array(serviceCount * nodeCount);
    home.forEach((node, task) => this.count[serviceOf[task]! * nodeCount + node]!++);
    this.use = problem.startUse.slice();
    this.arrived = new Float64Array(this.use.length);
    this.contested = new Int32Array(nodeCount);
    this.placeInMoved = new Int32Array(home.length);
    this.placeOnNode = new Int32Array(home.length);
    this.residents = problem.natives.map(() => []);
    this.listResidents();
    this.spreads = problem.allowed.map(({ zonings }, service) =>
      zonings.map(({ zoneOf, zones }) => {
        const counts = new Int32Array(zones);
        for (const node of home.subarray(firstTask[service], firstTask[service + 1]))
          if (zoneOf[node]! >= 0) counts[zoneOf[node]!]!++;
        return { zoneOf, counts, allowed: Math.max(1, skew(counts)) };
      }),
    );
  }

  /** The rules on which services a node may hold. Every step must pass these, even in the middle of a swap. */
  admits(task: number, node: number): boolean {
    const { home, serviceOf, nodeCount, allowed, rivals } = this.problem;
    if (node === this.at[task]) return false;
    const service = serviceOf[task]!;
    if (node === home[task]) return rivals[service]!.length === 0 || !this.hasRival(service, node, 0, 1);
    const row = service * nodeCount;
    if (this.count[row + node]! >= allowed[service]!.limit[node]!) return false;
    // Swarm picks which twin goes, so no node may both lose and gain replicas of a service.
    if (this.growth[row + node]! < 0 || this.growth[row + home[task]!]! > 0) return false;
    return rivals[service]!.length === 0 || !this.hasRival(service, node, 1, 0);
  }

  /** Whether the node would end within its ceilings with the task. */
  hasRoom(task: number, node: number): boolean {
    const { demand, endCeiling, home } = this.problem;
    const returning = node === home[task];
    for (let dimension = 0; dimension < DIMENSIONS; dimension++) {
      const cell = node * DIMENSIONS + dimension;
      const amount = demand[task * DIMENSIONS + dimension]!;
      if (this.use[cell]! + amount > endCeiling[cell]! && (returning ? this.arrived[cell]! : amount) > TRACE)
        return false;
    }
    return true;
  }

  /** Whether this one move leaves the end state legal. */
  fits(task: number, node: number): boolean {
    if (!this.admits(task, node) || !this.hasRoom(task, node)) return false;
    const spreads = this.spreads[this.problem.serviceOf[task]!]!;
    for (let index = 0; index < spreads.length; index++) {
      const spread = spreads[index]!;
      shiftZones(spread, this.at[task]!, node);
      const even = skew(spread.counts) <= spread.allowed;
      shiftZones(spread, node, this.at[task]!);
      if (!even) return false;
    }
    return true;
  }

  isWithinCeilings(node: number): boolean {
    for (let cell = node * DIMENSIONS; cell < (node + 1) * DIMENSIONS; cell++)
      if (this.use[cell]! > this.problem.endCeiling[cell]! && this.arrived[cell]! > TRACE) return false;
    return true;
  }

  hasEvenZones(service: number): boolean {
    for (const { counts, allowed } of this.spreads[service]!) if (skew(counts) > allowed) return false;
    return true;
  }

  /** Checks no rule. */
  move(task: number, to: number): void {
    const from = this.at[task]!;
    this.book(task, from, -1);
    this.book(task, to, 1);
    this.at[task] = to;
    delist(this.residents[from]!, this.placeOnNode, task);
    enlist(this.residents[to]!, this.placeOnNode, task);
    const home = this.problem.home[task]!;
    if (from === home) enlist(this.moved, this.placeInMoved, task);
    else if (to === home) delist(this.moved, this.placeInMoved, task);
    const spreads = this.spreads[this.problem.serviceOf[task]!]!;
    for (let index = 0; index < spreads.length; index++) shiftZones(spreads[index]!, from, to);
  }

  /** Sends every task home, and wipes the rounding that millions of moves leave in the sums. */
  reset(): void {
    for (const task of this.moved.slice()) this.move(task, this.problem.home[task]!);
    this.use.set(this.problem.startUse);
    this.arrived.fill(0);
  }

  /** Lists each node's tasks in their own order, which moves shuffle. */
  listResidents(): void {
    for (const residents of this.residents) residents.length = 0;
    for (const task of this.problem.movable) enlist(this.residents[this.at[task]!]!, this.placeOnNode, task);
  }

  private book(task: number, node: number, sign: number): void {
    const { demand, home, serviceOf, nodeCount, rivals } = this.problem;
    const service = serviceOf[task]!;
    const away = node !== home[task];
    this.count[service * nodeCount + node]! += sign;
    this.growth[service * nodeCount + node]! += sign;
    for (let dimension = 0; dimension < DIMENSIONS; dimension++) {
      const amount = sign * demand[task * DIMENSIONS + dimension]!;
      this.use[node * DIMENSIONS + dimension]! += amount;
      if (away) this.arrived[node * DIMENSIONS + dimension]! += amount;
    }
    if (away && rivals[service]!.length > 0 && this.hasRival(service, node, 1, -1)) this.contested[node]! += sign;
  }

  /** The weights choose which replicas count: (1, 0) those there now, (0, 1) newcomers, (1, -1) those at the start. */
  private hasRival(service: number, node: number, countWeight: number, growthWeight: number): boolean {
    for (const group of this.problem.rivals[service]!)
      for (const rival of group) {
        const cell = rival * this.problem.nodeCount + node;
        if (rival !== service && countWeight * this.count[cell]! + growthWeight * this.growth[cell]! > 0) return true;
      }
    return false;
  }
}
