import { groupBy, indexBy, sum } from "../../base/collections.js";
import { Random } from "../../base/random.js";
import { SECOND } from "../../base/units.js";
import { entriesOf } from "../../cluster/limits.js";
import type { Enforcement, Orders } from "../../protocol/limits.js";
import type { Report, TaskSample } from "../../protocol/report.js";
import type { Span } from "../../traces/span.js";
import type { DemoEngine, DemoTask } from "./engine.js";
import { busyness, type DemoNode, type DemoService, type World } from "./world.js";

/** The share of its CPU above which a node has too little for everyone. */
const BUSY = 0.4;

const REQUESTS_A_TICK = 12;

/** What the agents and the traced services of an invented swarm would send. */
export class DemoAgents {
  /** The latest that each node was given. */
  readonly orders = new Map<string, Orders | undefined>();
  private readonly services: Map<string, DemoService>;
  private readonly random = new Random(1);
  private readonly busy = new Map<string, number>();
  private serial = 0;

  private readonly heldSince = new Map<string, number>();

  constructor(
    private readonly world: World,
    private readonly engine: DemoEngine,
    private readonly alter = (task: TaskSample, _at: number, _seconds: number): TaskSample => task,
  ) {
    this.services = indexBy(world.services, (service) => service.name);
  }

  private sampleOf({ ID, ServiceID, Slot }: DemoTask, at: number): TaskSample {
    const service = this.services.get(ServiceID)!;
    const level = busyness(service, at) * (1 + 0.04 * this.random.normal());
    const network = (level * sum(Object.values(service.calls))) / service.replicas;
    const disk = service.volume === undefined ? 0 : 8e6 * level;
    const usage = { cpu: service.cpu * level, memory: service.memory * (0.9 + 0.1 * level), throttled: 0 };
    return {
      taskId: ID,
      service: ServiceID,
      slot: Slot,
      ...usage,
      diskRead: disk / 4,
      diskWrite: disk,
      networkIn: network,
      networkOut: network / 5,
    };
  }

  /** On a busy node, a worker gives way to a protected service. This only imitates what the fast loop reports. */
  private loopOn(node: DemoNode, tasks: readonly TaskSample[], orders: Orders, at: number): Enforcement["loop"] {
    const guarded = new Set(orders.services.flatMap(({ service, target }) => (target === undefined ? [] : service)));
    if (guarded.size === 0) return undefined;
    const victim = tasks.find(({ service }) => guarded.has(service))?.service;
    const isBusy = sum(tasks.map(({ cpu }) => cpu)) > BUSY * node.cpu;
    const holds = tasks.flatMap(({ taskId, service }) => {
      if (victim === undefined || !isBusy || guarded.has(service) || !service.endsWith("_worker")) {
        this.heldSince.delete(taskId);
        return [];
      }
      if (!this.heldSince.has(taskId)) this.heldSince.set(taskId, at - SECOND);
      return { taskId, service, victim, age: at - this.heldSince.get(taskId)!, idle: true };
    });
    return { holds };
  }

  private enforcement(node: DemoNode, tasks: readonly TaskSample[], at: number): Enforcement | undefined {
    const orders = this.orders.get(node.id);
    if (!orders) return undefined;
    const statuses = tasks.flatMap(({ taskId, service }) =>
      entriesOf(orders.services.find((order) => order.service === service)?.fixed ?? {}).map(([kind, wanted]) => {
        return { taskId, service, kind, origin: "fixed" as const, wanted, actual: wanted, inForce: true };
      }),
    );
    return {
      manager: orders.manager,
      revision: orders.revision,
      cpus: `0-${node.cpu - 1}`,
      statuses,
      loop: this.loopOn(node, tasks, orders, at),
    };
  }

  /** Every node's report of the `seconds` that end `at`. */
  reports(at: number, seconds: number): Report[] {
    const running = groupBy(
      this.engine.tasks.filter((task) => task.Status.State === "running"),
      (task) => task.NodeID,
    );
    return this.world.nodes.map((node) => {
      const tasks = (running.get(node.id) ?? []).map((task) => this.alter(this.sampleOf(task, at), at, seconds));
      const load = {
        cpu: 0.08 + sum(tasks.map((task) => task.cpu)),
        memory: 4e8 + sum(tasks.map((task) => task.memory)),
      };
      for (const { service } of tasks) this.busy.set(service, load.cpu / node.cpu);
      const flows = tasks.flatMap(({ service }) => {
        const { calls, replicas } = this.services.get(service)!;
        return Object.entries(calls).map(([peer, rate]) => ({ service, peer, bytes: (rate * seconds) / replicas }));
      });
      return {
        version: 1,
        nodeId: node.id,
        sentAt: at,
        agentVersion: "demo",
        source: "cgroup-v2",
        host: { cpu: node.cpu, memory: node.memory },
        samples: [{ at, seconds, node: load, tasks, flows }],
        containers: tasks.map(({ taskId, service }) => ({ taskId, service, mounts: [], healthCheck: true })),
        paths: [],
        limits: this.enforcement(node, tasks, at),
      };
    });
  }

  /** A call's span comes last, after those of the calls that it made. A busier node answers more slowly. */
  private call(sender: string, trace: number, parent: number | undefined, end: number): Span[] {
    const id = ++this.serial;
    const { calls, delay = 0 } = this.services.get(sender)!;
    const nested = Object.keys(calls).flatMap((callee) => this.call(callee, trace, id, end));
    const own = (-4 * Math.log(1 - this.random.next())) / Math.max(0.1, 1 - (this.busy.get(sender) ?? 0));
    const duration = own + delay + sum(nested.flatMap((span) => (span.parent === id ? span.duration! : [])));
    return [
      ...nested,
      {
        trace,
        id,
        parent,
        sender,
        peer: undefined,
        kind: "server",
        shared: false,
        operation: "GET /",
        path: "/",
        end,
        duration,
      },
    ];
  }

  spans(at: number): Span[] {
    const entries = this.world.services.filter(({ name }) => name.endsWith("_web"));
    return entries.flatMap(({ name }) =>
      Array.from({ length: REQUESTS_A_TICK }, () => this.call(name, ++this.serial, undefined, at)).flat(),
    );
  }
}
