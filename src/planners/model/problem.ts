import { groupBy } from "../../base/collections.js";
import { equipmentChecker, HOT, HOT_MEANWHILE, SLACK } from "../../cluster/eligibility.js";
import { groupsOf } from "../../cluster/labels.js";
import { pinsOf } from "../../cluster/pins.js";
import { isOpen, withTwinsAveraged } from "../../cluster/placement.js";
import { RESOURCES, type Snapshot, type Task } from "../../cluster/snapshot.js";
import { exclusiveClaims, NOWHERE, type AllowedNodes, allowedNodesFinder, sharedGroups } from "./allowed-nodes.js";

/** What a task takes of a node: CPU, memory, reserved CPU and reserved memory, in that order. */
export const DIMENSIONS = 4;

/**
 * A snapshot as typed arrays, which no search changes. Nodes and services are numbered as in the snapshot, and tasks
 * as in `tasks`. A table by service and node is read at `service * nodeCount + node`.
 */
export class Problem {
  readonly nodeCount: number;
  readonly serviceCount: number;
  /** Grouped by service, with twins averaged. */
  readonly tasks: Task[];
  /** A service's tasks run from its entry to the next. */
  readonly firstTask: Int32Array;
  readonly serviceOf: Int32Array;
  readonly serviceIndex: Map<string, number>;
  readonly home: Int32Array;
  readonly openNodes: Int32Array;
  /** By task and dimension. */
  readonly demand: Float64Array;
  /** By node and dimension: what is in use before the plan, and the most allowed after it and during it. */
  readonly startUse: Float64Array;
  readonly endCeiling: Float64Array;
  readonly turnCeiling: Float64Array;
  readonly allowed: AllowedNodes[];
  /** By service: its groups whose members may not be joined, and those whose members would like to be. */
  readonly rivals: number[][][];
  readonly companions: number[][][];
  /** While a node is being drained, only its tasks move. */
  readonly isDraining: boolean;
  readonly movable: Int32Array;
  readonly isMovable: Uint8Array;
  /** By node: the movable tasks that start there. */
  readonly natives: number[][];

  /** The services named in `freed` are taken to have no pins. */
  constructor(
    readonly snapshot: Snapshot,
    freed: ReadonlySet<string> = new Set(),
  ) {
    const { nodes, services } = snapshot;
    const nodeIndex = new Map(nodes.map(({ id }, index) => [id, index]));
    const byService = groupBy(withTwinsAveraged(snapshot.tasks), (task) => task.service);
    this.nodeCount = nodes.length;
    this.serviceCount = services.length;
    this.serviceIndex = new Map(services.map(({ name }, index) => [name, index]));
    this.tasks = services.flatMap(({ name }) => byService.get(name) ?? []);
    this.firstTask = new Int32Array(services.length + 1);
    services.forEach(({ name }, index) => {
      this.firstTask[index + 1] = this.firstTask[index]! + (byService.get(name)?.length ?? 0);
    });
    this.serviceOf = Int32Array.from(this.tasks, (task) => this.serviceIndex.get(task.service)!);
    this.home = Int32Array.from(this.tasks, (task) => nodeIndex.get(task.node)!);
    this.openNodes = Int32Array.from(nodes.keys()).filter((node) => isOpen(nodes[node]!));
    this.demand = new Float64Array(this.tasks.length * DIMENSIONS);
    this.startUse = new Float64Array(nodes.length * DIMENSIONS);
    this.endCeiling = new Float64Array(nodes.length * DIMENSIONS);
    this.turnCeiling = new Float64Array(nodes.length * DIMENSIONS);
    this.bookTasks();
    this.setCeilings();

    const allowedFor = allowedNodesFinder(snapshot);
    this.allowed = services.map((service, index) => {
      const replicas = this.replicas(index);
      const free = replicas > 0 && (freed.has(service.name) || pinsOf(service, replicas).length === 0);
      const homes = this.home.subarray(this.firstTask[index], this.firstTask[index + 1]);
      return free
        ? allowedFor(
            service,
            Array.from(homes, (node) => nodes[node]!),
          )
        : NOWHERE;
    });
    this.rivals = sharedGroups(services, exclusiveClaims);
    this.companions = sharedGroups(services, (service) =>
      byService.has(service.name) ? groupsOf(service, "together") : [],
    );
    this.isDraining = nodes.some(({ leaving }) => leaving);
    this.movable = this.findMovable();
    this.natives = nodes.map(() => []);
    this.isMovable = new Uint8Array(this.tasks.length);
    for (const task of this.movable) {
      this.natives[this.home[task]!]!.push(task);
      this.isMovable[task] = 1;
    }
  }

  replicas(service: number): number {
    return this.firstTask[service + 1]! - this.firstTask[service]!;
  }

  private bookTasks(): void {
    const { nodes, services } = this.snapshot;
    nodes.forEach(({ outside }, node) => this.startUse.set([outside.cpu, outside.memory], node * DIMENSIONS));
    this.tasks.forEach(({ cpu, memory }, task) => {
      const { reservations } = services[this.serviceOf[task]!]!;
      [cpu, memory, reservations.cpu, reservations.memory].forEach((amount, dimension) => {
        this.demand[task * DIMENSIONS + dimension] = amount;
        this.startUse[this.home[task]! * DIMENSIONS + dimension]! += amount;
      });
    });
  }

  private setCeilings(): void {
    // Half of the gate's slack, so that sums rounded in another order still pass it.
    const slack = SLACK / 2;
    this.snapshot.nodes.forEach((node, index) => {
      RESOURCES.forEach((resource, dimension) => {
        const load = index * DIMENSIONS + dimension;
        const reservation = load + RESOURCES.length;
        const start = this.startUse[load]! / node[resource];
        this.endCeiling[load] = (Math.max(HOT, start) + slack) * node[resource];
        this.turnCeiling[load] = (Math.max(HOT_MEANWHILE[resource], start) + slack) * node[resource];
        this.endCeiling[reservation] = this.turnCeiling[reservation] = node[resource] + slack;
      });
    });
  }

  private findMovable(): Int32Array {
    const { nodes, services } = this.snapshot;
    const open = new Set(this.openNodes);
    const lacks = services.map(equipmentChecker);
    return Int32Array.from(this.tasks.keys()).filter((task) => {
      const service = this.serviceOf[task]!;
      const home = this.home[task]!;
      if (this.isDraining && !nodes[home]!.leaving) return false;
      if (!open.has(home) || !this.allowed[service]!.targets.some((node) => node !== home)) return false;
      return lacks[service]!(nodes[home]!)?.code !== "path";
    });
  }
}
