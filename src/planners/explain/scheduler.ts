import { groupBy } from "../../base/collections.js";
import { nameList, plural } from "../../base/text.js";
import { constraintChecker } from "../../cluster/constraints.js";
import { amountOf, equipmentChecker } from "../../cluster/eligibility.js";
import { imageVerdict } from "../../cluster/likeness.js";
import { Placement } from "../../cluster/placement.js";
import type { Load, Node, Service, Snapshot, Task } from "../../cluster/snapshot.js";
import { keptConstraint } from "../../cluster/tie.js";
import { type Claim, type Need, slots, take } from "./fit.js";

/** What Swarm goes by and a snapshot does not hold. Without it, the snapshot's own figures stand in. */
export type SchedulerFacts = {
  /** By node id: the size that the engine reports, which for a capped node is the whole machine's. */
  sizes?: ReadonlyMap<string, Load>;
  /** By task id: what it reserved when it started, which may be under an older spec. */
  reservations?: ReadonlyMap<string, Load>;
  /** By service: the ids of the nodes to which a drain has tied it. */
  ties?: ReadonlyMap<string, readonly string[]>;
  /** By the id of each member of Raft: whether the leader reaches it. */
  managers?: ReadonlyMap<string, boolean>;
  /** The ids of the tasks that may have used up their restart attempts. */
  lastAttempts?: ReadonlySet<string>;
};

/** Swarm counts whole billionths of a core, so that ten reservations of 0.1 fill one core exactly. */
const unitsOf = ({ cpu, memory }: Load): [string, number][] => [
  ["unreserved CPU", Math.round(cpu * 1e9)],
  ["unreserved memory", Math.round(memory)],
];

const portName = ({ port, protocol }: Service["hostPorts"][number]): string => `port ${port}/${protocol}`;

/** What Swarm's own scheduler would allow. Unlike the gate, it knows nothing of load, data or swarmopt's labels. */
export class Scheduler {
  readonly placement: Placement;
  readonly nodes: readonly Node[];
  /** In the order of `nodes`. */
  readonly free: Float64Array[];
  readonly tasksOn: Map<string, Task[]>;
  /** The resources, by the words for them. A host port is one of which each node has a single unit. */
  private readonly kinds = new Map<string, number>();
  private readonly indexes: Map<string, number>;
  private readonly claims = new Map<Service, Omit<Claim, "count">>();

  constructor(
    readonly snapshot: Snapshot,
    readonly facts: SchedulerFacts = {},
  ) {
    this.placement = new Placement(snapshot);
    this.nodes = snapshot.nodes;
    this.indexes = new Map(this.nodes.map(({ id }, index) => [id, index]));
    this.tasksOn = groupBy(snapshot.tasks, (task) => task.node);
    for (const service of snapshot.services) this.needsOf(service, { cpu: 1, memory: 1 });
    this.free = this.nodes.map((node) => {
      const size = new Map(unitsOf(facts.sizes?.get(node.id) ?? node));
      for (const { kind } of node.genericResources ?? [])
        size.set(`free ${kind}`, amountOf(node.genericResources, kind));
      const free = Float64Array.from(this.kinds.keys(), (kind) => size.get(kind) ?? Number(kind.startsWith("port ")));
      for (const { id, service } of this.tasksOn.get(node.id) ?? [])
        take(free, this.needsOf(this.placement.services.get(service)!, facts.reservations?.get(id)), 1);
      return free;
    });
  }

  private needsOf(service: Service, reservations = service.reservations): Need[] {
    const { genericResources = [], hostPorts } = service;
    const amounts = new Map([
      ...unitsOf(reservations),
      ...genericResources.map(({ kind }) => [`free ${kind}`, amountOf(genericResources, kind)] as const),
      // Port 0 asks the engine for any free one.
      ...hostPorts.filter(({ port }) => port !== 0).map((port) => [portName(port), 1] as const),
    ]);
    return [...amounts]
      .filter(([, amount]) => amount > 0)
      .map(([name, amount]) => {
        if (!this.kinds.has(name)) this.kinds.set(name, this.kinds.size);
        return { kind: this.kinds.get(name)!, amount };
      });
  }

  /** A test that says why a node can run no task of the service, whatever room it has, as words before "on NODE". */
  private barrier(service: Service): (node: Node) => string | undefined {
    const [unmet, lacking] = [constraintChecker(service.constraints), equipmentChecker(service)];
    const tie = this.facts.ties?.get(service.name);
    return (node) => {
      if (node.state !== "ready") return `the state is ${node.state}`;
      if (node.availability !== "active") return `the availability is ${node.availability}`;
      if (tie && !tie.includes(node.id)) return "its tie from a drain is not met";
      const constraint = unmet(node);
      if (service.keptOn && constraint === keptConstraint(service.keptOn)) return "its kept data is not";
      if (constraint !== undefined) return `${constraint} is not met`;
      const { code } = lacking(node) ?? {};
      if (code === "platform") return "its image does not run";
      if (code === "plugin") return "a plugin is missing";
      return imageVerdict(service, node.id) === "missing" ? "its image cannot be had" : undefined;
    };
  }

  /** What `count` more tasks of a service would ask for, with the `lost` nodes gone. */
  claim(service: Service, count: number, lost: ReadonlySet<string> = new Set()): Claim {
    if (!this.claims.has(service)) {
      const [barred, lacking] = [this.barrier(service), equipmentChecker(service)];
      const cap = service.maxReplicasPerNode || Infinity;
      const most = this.nodes.map((node) =>
        barred(node) ? 0 : Math.max(0, cap - this.placement.count(service.name, node.id)),
      );
      // Swarm does not look for a mounted path, and one that no agent has confirmed may well be there.
      const isSure = (node: Node): boolean =>
        lacking(node)?.code !== "path" || this.placement.count(service.name, node.id) > 0;
      const sure = this.nodes.map((node, index) => (most[index] && isSure(node) ? most[index] : 0));
      this.claims.set(service, { needs: this.needsOf(service), most, sure });
    }
    const { needs, most, sure } = this.claims.get(service)!;
    const surviving = (counts: readonly number[]): readonly number[] => {
      const left = counts.slice();
      for (const id of lost) left[this.indexes.get(id)!] = 0;
      return left;
    };
    return { count, needs, most: surviving(most), sure: surviving(sure) };
  }

  /** What would stop each node from taking more tasks of the service, once it had taken all that it can. */
  limits(service: Service, lost: ReadonlySet<string> = new Set()): string {
    const { needs, most } = this.claim(service, 0);
    const [barred, names] = [this.barrier(service), [...this.kinds.keys()]];
    const limitOf = (node: Node, index: number): string => {
      const room = slots(this.free[index]!, needs, most[index]!);
      if (room === most[index])
        return barred(node) ?? `it reaches its limit of ${plural(service.maxReplicasPerNode, "replica")} a node`;
      const name = names[needs.find((need) => slots(this.free[index]!, [need], Infinity) === room)!.kind]!;
      return name.startsWith("port ") ? `${name} is taken` : `${name} runs out`;
    };
    const others = [...this.nodes.entries()].filter(([, node]) => !lost.has(node.id));
    const groups = [...groupBy(others, ([index, node]) => limitOf(node, index))];
    const hostnames = (members: typeof others): string[] => members.map(([, node]) => node.hostname);
    return (
      groups.map(([limit, members]) => `${limit} on ${nameList(hostnames(members), 3)}`).join("; ") ||
      "there is no other node"
    );
  }

  /** Whether most managers would still be in touch. A snapshot that names no manager is taken to have enough. */
  keepsQuorum(lost: ReadonlySet<string>): boolean {
    const managers = [
      ...(this.facts.managers ??
        this.nodes.filter(({ role }) => role === "manager").map(({ id, state }) => [id, state === "ready"] as const)),
    ];
    const left = managers.filter(([id, isReachable]) => isReachable && !lost.has(id));
    return managers.length === 0 || 2 * left.length > managers.length;
  }
}
