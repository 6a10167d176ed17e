import { groupBy, own } from "../../base/collections.js";
import { SLACK } from "../../cluster/eligibility.js";
import { judge, sourceRefusals } from "../../cluster/gate.js";
import { moveMethod } from "../../cluster/pins.js";
import { isOpen, Placement, withMoves } from "../../cluster/placement.js";
import type { Move } from "../../cluster/plan.js";
import { goalName, scoresOf } from "../../cluster/scores.js";
import type { Node, Snapshot, Task } from "../../cluster/snapshot.js";
import type { Settings } from "../../config/settings.js";
import { whyNotMoved } from "../../planners/explain/left-alone.js";
import { EVEN_ENOUGH, optionsFor } from "../../planners/make-plan.js";
import { proposeNow } from "../../planners/propose-now.js";
import { withDataHeld } from "../../policy/policy.js";

/** The moves after a node's return. What left comes back first. Measured load evens out the rest, or else task counts do. */

export type Refill = {
  /** The node that has returned, and how many replicas of each service it ran, by service id. */
  returned?: { nodeId: string; replicas: Record<string, number> };
  /** Which further moves may even the swarm out. */
  evenOut: "none" | "into-node" | "everywhere";
};

/** A plan that grows by one move at a time, each of which the gate allows. */
class Moves {
  readonly list: Move[] = [];
  readonly now: Placement;
  private readonly scratch: Placement;
  private readonly counts = new Map<string, number>();
  private readonly movable: Set<Task>;

  constructor(snapshot: Snapshot) {
    [this.now, this.scratch] = [new Placement(snapshot), new Placement(snapshot)];
    const tasks = [...this.now.tasks.values()].filter(
      ({ service }) => this.now.services.get(service)!.mode === "replicated",
    );
    for (const [node, guests] of groupBy(tasks, (task) => task.node)) this.counts.set(node, guests.length);
    this.movable = new Set(tasks.filter((task) => sourceRefusals(this.now, task).length === 0));
  }

  private method({ service }: Task): Move["method"] {
    return moveMethod(this.now.services.get(service)!, this.now.replicas(service));
  }

  /** What one more task, or with -1 one fewer, adds to the sum of each node's squared count over its cores. */
  cost({ id, cpu }: Node, change: 1 | -1): number {
    return (2 * change * (this.counts.get(id) ?? 0) + 1) / cpu;
  }

  /** Below 0 if the move makes the counts more even. */
  countChange(task: Task, target: Node): number {
    return this.cost(this.now.nodes.get(task.node)!, -1) + this.cost(target, 1);
  }

  /** How many more of the task's replicas its node runs than the target. */
  surplus({ service, node }: Task, target: Node): number {
    return this.now.count(service, node) - this.now.count(service, target.id);
  }

  add(task: Task, target: Node, reason: string): boolean {
    if (!this.movable.has(task) || task.node === target.id) return false;
    if ([...whyNotMoved(this.now, this.scratch, task, target)].length > 0) return false;
    const { id, service, slot, node: from } = task;
    const move = { task: id, service, slot, from, to: target.id, method: this.method(task), reason };
    this.list.push(move);
    this.movable.delete(task);
    for (const placement of [this.now, this.scratch]) placement.play(move);
    this.counts.set(from, this.counts.get(from)! - 1).set(target.id, (this.counts.get(target.id) ?? 0) + 1);
    return true;
  }

  /** Adds the best move to `target` of a task that is `wanted`: one without downtime, that spreads its service. */
  addBest(target: Node, wanted: (task: Task) => boolean, reason: string): boolean {
    const restarts = (task: Task): number => Number(this.method(task) === "restart");
    return [...this.movable]
      .filter(wanted)
      .sort(
        (a, b) =>
          restarts(a) - restarts(b) ||
          this.surplus(b, target) - this.surplus(a, target) ||
          this.countChange(a, target) - this.countChange(b, target),
      )
      .some((task) => this.add(task, target, reason));
  }
}

/** A node that has just returned may have no samples yet, but it runs next to nothing. */
export function isMeasured({ nodes }: Snapshot, returnedId?: string): boolean {
  const others = nodes.filter((node) => isOpen(node) && node.id !== returnedId);
  return others.some(({ data }) => data === "measured") && others.every(({ data }) => data !== "estimated");
}

function bringBackWhatLeft(moves: Moves, node: Node, replicas: Record<string, number>, measured: boolean): void {
  const isWanted = (task: Task): boolean => {
    const { id, name } = moves.now.services.get(task.service)!;
    if (moves.now.count(name, node.id) >= (own(replicas, id ?? name) ?? 0)) return false;
    // Without load to go by, a node that had more than its share does not get it back.
    return measured || moves.countChange(task, node) < SLACK || moves.surplus(task, node) > 1;
  };
  while (moves.addBest(node, isWanted, `it ran on ${node.hostname} before`));
}

function evenOutCounts(moves: Moves, targets: readonly Node[]): void {
  const addOne = (target: Node): boolean =>
    moves.addBest(
      target,
      (task) => moves.countChange(task, target) < -SLACK && moves.surplus(task, target) >= 0,
      `${target.hostname} runs fewer tasks`,
    );
  while (targets.toSorted((a, b) => moves.cost(a, 1) - moves.cost(b, 1)).some(addOne));
}

function evenOutLoad(moves: Moves, snapshot: Snapshot, targets: readonly Node[], plan: Settings["plan"]): void {
  if (scoresOf(moves.now).imbalance <= EVEN_ENOUGH) return;
  const options = optionsFor(snapshot, { ...plan, maxMoves: Math.max(plan.maxMoves, 2 * snapshot.nodes.length) });
  for (const { task, to } of proposeNow(withMoves(snapshot, moves.list), options).moves) {
    const target = targets.find(({ id }) => id === to);
    if (target) moves.add(moves.now.tasks.get(task)!, target, "it evens out the load");
  }
}

export function planRefill(live: Snapshot, { returned, evenOut }: Refill, plan: Settings["plan"]): Move[] {
  const snapshot = withDataHeld(live);
  const moves = new Moves(snapshot);
  const open = snapshot.nodes.filter(isOpen);
  const node = open.find(({ id }) => id === returned?.nodeId);
  const measured = isMeasured(snapshot, node?.id);
  // Under another goal, such as pack, an even swarm is not what its owner wants.
  const wantsBalance = goalName(plan.goal) === "balance";
  if (node) bringBackWhatLeft(moves, node, returned!.replicas, measured || !wantsBalance);
  const targets = open.filter((each) => evenOut === "everywhere" || (evenOut === "into-node" && each === node));
  if (wantsBalance && targets.length > 0)
    if (measured) evenOutLoad(moves, snapshot, targets, plan);
    else evenOutCounts(moves, targets);
  // Each move is legal after those before it, but the gate also judges the plan as a whole.
  while (judge(snapshot, moves.list).length > 0) moves.list.pop();
  return moves.list;
}
