import { groupBy, indexBy, mean } from "../base/collections.js";
import { isOptedOut } from "./labels.js";
import { type Load, type Node, type Resource, RESOURCES, type Service, type Snapshot, type Task } from "./snapshot.js";

export type Relocation = { task: string; from: string; to: string };

export function isOpen(node: Node): boolean {
  return node.state === "ready" && node.availability === "active" && !isOptedOut(node);
}

/** Swarm chooses which of a node's replicas goes, so each counts for their mean load. */
export function withTwinsAveraged(tasks: readonly Task[]): Task[] {
  const averaged = new Map<Task, Task>();
  for (const twins of groupBy(tasks, (task) => `${task.node}\n${task.service}`).values()) {
    const first = twins[0]!;
    if (twins.every((task) => task.cpu === first.cpu && task.memory === first.memory)) continue;
    const load = { cpu: mean(twins.map((task) => task.cpu)), memory: mean(twins.map((task) => task.memory)) };
    for (const task of twins) averaged.set(task, { ...task, ...load });
  }
  return tasks.map((task) => averaged.get(task) ?? task);
}

function adjust(counts: Map<string, number>, key: string, change: number): void {
  const count = (counts.get(key) ?? 0) + change;
  if (count === 0) counts.delete(key);
  else counts.set(key, count);
}

/** What each node carries and where each service runs, as moves are played on a snapshot. Plain rather than fast. */
export class Placement {
  readonly nodes: Map<string, Node>;
  readonly services: Map<string, Service>;
  /** As in the snapshot: `node` is where each task started. */
  readonly tasks: Map<string, Task>;
  private readonly books = new Map<string, { used: Load; reserved: Load; guests: Map<string, number> }>();
  private readonly hostsByService = new Map<string, Map<string, number>>();
  private readonly replicaCounts = new Map<string, number>();

  constructor(readonly snapshot: Snapshot) {
    this.nodes = indexBy(snapshot.nodes, (node) => node.id);
    this.services = indexBy(snapshot.services, (service) => service.name);
    this.tasks = indexBy(withTwinsAveraged(snapshot.tasks), (task) => task.id);
    for (const node of snapshot.nodes)
      this.books.set(node.id, { used: { ...node.outside }, reserved: { cpu: 0, memory: 0 }, guests: new Map() });
    for (const service of snapshot.services) this.hostsByService.set(service.name, new Map());
    for (const task of this.tasks.values()) this.book(task, task.node, 1);
  }

  private book(task: Task, node: string, sign: 1 | -1): void {
    const { used, reserved, guests } = this.books.get(node)!;
    for (const resource of RESOURCES) {
      used[resource] += sign * task[resource];
      reserved[resource] += sign * this.services.get(task.service)!.reservations[resource];
    }
    adjust(guests, task.service, sign);
    adjust(this.hostsByService.get(task.service)!, node, sign);
    adjust(this.replicaCounts, task.service, sign);
  }

  play({ task, from, to }: Relocation): void {
    this.book(this.tasks.get(task)!, from, -1);
    this.book(this.tasks.get(task)!, to, 1);
  }

  /** A service's replica count on each node that has any. */
  hosts(service: string): ReadonlyMap<string, number> {
    return this.hostsByService.get(service)!;
  }

  hostNodes(service: string): Node[] {
    return Array.from(this.hosts(service).keys(), (id) => this.nodes.get(id)!);
  }

  /** A node's replica count of each service that it runs. */
  guests(node: string): ReadonlyMap<string, number> {
    return this.books.get(node)!.guests;
  }

  count(service: string, node: string): number {
    return this.hosts(service).get(node) ?? 0;
  }

  replicas(service: string): number {
    return this.replicaCounts.get(service) ?? 0;
  }

  reserved(node: Node, resource: Resource): number {
    return this.books.get(node.id)!.reserved[resource];
  }

  utilisation(node: Node, resource: Resource): number {
    return Math.max(0, this.books.get(node.id)!.used[resource] / node[resource]);
  }
}

export function placementAfter(snapshot: Snapshot, moves: readonly Relocation[]): Placement {
  const placement = new Placement(snapshot);
  for (const move of moves) placement.play(move);
  return placement;
}

/** The snapshot as it will be after the moves. */
export function withMoves(snapshot: Snapshot, moves: readonly Relocation[]): Snapshot {
  const targets = new Map(moves.map((move) => [move.task, move.to]));
  const tasks = withTwinsAveraged(snapshot.tasks).map((task) => ({ ...task, node: targets.get(task.id) ?? task.node }));
  return { ...snapshot, tasks };
}
