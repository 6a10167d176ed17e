/** What goes wrong in the demo's swarm. Only its engine and its agents are scripted: swarmopt finds it all by itself. */
import { indexBy } from "../../base/collections.js";
import { DAY, HOUR, MINUTE, SECOND } from "../../base/units.js";
import type { Report, TaskSample } from "../../protocol/report.js";
import { DemoAgents } from "./agents.js";
import { DemoEngine, isLatecomer } from "./engine.js";
import { type DemoService, inventWorld, type World } from "./world.js";

const [MIB, GIB] = [1024 ** 2, 1024 ** 3];
const [DATABASE, BACKUP, LEAKER, CRASHER] = ["shop_db", "shop_backup", "shop_images", "shop_mailer"];
const LEAK = { from: 140 * MIB, limit: 512 * MIB, period: 14 * HOUR, lastKill: 25 * MINUTE };
const DISK = { total: 200 * GIB, usual: 60 * GIB, now: 172 * GIB, perDay: 6 * GIB };
const CRASH_EVERY = 45 * SECOND;
/** How long before the demo's start each of these began. */
const AGO = { backup: 16 * MINUTE, badDeploy: 8 * MINUTE, joining: 40 * MINUTE };

/** Long enough for a move to be watched. */
const START_UP = 8 * SECOND;

function troubledWorld(nodeCount: number): World {
  const { nodes, services } = inventWorld(nodeCount, 1);
  const sized = (service: DemoService): DemoService => ({
    limits: { cpu: Math.ceil(3 * service.cpu), memory: Math.ceil((1.3 * service.memory) / (256 * MIB)) * 256 * MIB },
    reservations: {
      cpu: Math.round(20 * service.cpu) / 20,
      memory: Math.round(service.memory / (64 * MIB)) * 64 * MIB,
    },
    ...service,
  });
  // Every database but one is held on its node by a constraint.
  services
    .filter(({ volume }) => volume !== undefined)
    .forEach((service, index) => {
      const { id, hostname } = nodes[(3 * index + 1) % nodeCount]!;
      Object.assign(
        service,
        { node: id },
        index === 0 ? { delay: 260 } : { constraints: [`node.hostname == ${hostname}`] },
      );
    });
  // Nothing protects the first shop, so its backup can slow its database.
  const entry = services.find(({ name }) => name === "shop_web")!;
  entry.labels = { "swarmopt.slo": entry.labels["swarmopt.slo"]! };
  const extra = (name: string, cpu: number, memory: number, more?: Partial<DemoService>): DemoService => {
    const image = `example/${name.replace("_", "-")}:1.0`;
    return { name, stack: "shop", replicas: 1, cpu, memory, image, labels: {}, calls: {}, phase: 0, ...more };
  };
  const extras = [
    extra(LEAKER, 0.15, 256 * MIB, { limits: { cpu: 0, memory: LEAK.limit } }),
    extra(CRASHER, 0.05, 128 * MIB),
    extra(BACKUP, 0.2, 192 * MIB, { node: services.find(({ name }) => name === DATABASE)!.node }),
  ];
  return { nodes, services: [...services, ...extras].map(sized), startUp: START_UP };
}

/** A swarm in which things have happened before `start`, and go on happening. */
export class TroubledSwarm {
  readonly world: World;
  readonly engine: DemoEngine;
  readonly agents: DemoAgents;
  private readonly services: Map<string, DemoService>;
  private readonly deploys: [at: number, service: string, tag: string][];
  private nextCrash: number;

  constructor(
    nodeCount: number,
    private readonly start: number,
  ) {
    this.world = troubledWorld(nodeCount);
    this.engine = new DemoEngine(this.world);
    this.agents = new DemoAgents(this.world, this.engine, (task, at, seconds) => this.troubled(task, at, seconds));
    this.services = indexBy(this.world.services, ({ name }) => name);
    this.deploys = [
      [start - 3.2 * DAY, "shop_web", "2.7"],
      [start - 26 * HOUR, "shop_worker", "1.9"],
      [start - 5 * HOUR, "shop_web", "2.8"],
      [start - 34 * MINUTE, "shop_api", "4.1"],
      [start - AGO.badDeploy, CRASHER, "1.1"],
    ];
    this.nextCrash = start - AGO.badDeploy + CRASH_EVERY;
  }

  /** Lets all happen that is due by `at`, and says whether anything did. */
  advance(at: number): boolean {
    const due = this.deploys.filter(([when]) => when <= at);
    this.deploys.splice(0, due.length);
    for (const [when, service, tag] of due) this.engine.deploy(service, tag, when);
    const crashes = this.nextCrash <= at;
    for (; this.nextCrash <= at; this.nextCrash += CRASH_EVERY) this.engine.crash(CRASHER, this.nextCrash);
    return due.length > 0 || crashes;
  }

  /** The ids of the nodes that are in the swarm at `at`. The empty ones have only just joined. */
  members(at: number): Set<string> {
    const isIn = (index: number): boolean => !isLatecomer(index) || at >= this.start - AGO.joining;
    return new Set(this.world.nodes.flatMap(({ id }, index) => (isIn(index) ? id : [])));
  }

  /** The milliseconds for which the task that leaks has run. */
  private leakAge(at: number): number {
    const sinceKill = at - (this.start - LEAK.lastKill);
    return ((sinceKill % LEAK.period) + LEAK.period) % LEAK.period;
  }

  private isBackingUp(at: number): boolean {
    return at >= this.start - AGO.backup;
  }

  private troubled(task: TaskSample, at: number, seconds: number): TaskSample {
    const usual = this.services.get(task.service)!.cpu;
    // The day peaks as the demo starts, and a long mean evens out the shorter waves.
    const daily = 0.75 + 0.25 * Math.cos((2 * Math.PI * (at - this.start)) / DAY);
    const cpu = daily * (usual + (task.cpu - usual) / Math.max(1, Math.sqrt(seconds / 60)));
    const sample = { ...task, cpu, held: 0.9 * task.memory, age: (at - this.start + 30 * DAY) / SECOND };
    if (task.service === LEAKER) {
      const memory = LEAK.from + ((LEAK.limit - LEAK.from) * this.leakAge(at)) / LEAK.period;
      return { ...sample, memory, held: memory, age: this.leakAge(at) / SECOND };
    }
    if (task.service === BACKUP && !this.isBackingUp(at)) return { ...sample, cpu: 0.002 };
    if (task.service === BACKUP)
      return { ...sample, diskRead: 120e6, waits: { disk: 0.9 }, disks: [{ name: "sda", bytes: 120e6 }] };
    if (task.service === DATABASE && this.isBackingUp(at))
      return { ...sample, waits: { disk: 0.45 }, disks: [{ name: "sda", bytes: 5e6 }] };
    return sample;
  }

  /** Every node's report of the `seconds` that end `at`. */
  reports(at: number, seconds: number): Report[] {
    const members = this.members(at);
    const home = this.services.get(DATABASE)!.node;
    return this.agents.reports(at, seconds).flatMap((report) => {
      if (!members.has(report.nodeId)) return [];
      const sample = report.samples[0]!;
      const isHome = report.nodeId === home;
      const disks =
        isHome && this.isBackingUp(at) ? [{ name: "sda", busy: 0.98, queue: 12, latency: 25, bytes: 125e6 }] : [];
      sample.busy = { cpu: Math.min(1, sample.node!.cpu / report.host.cpu), disks };
      if (seconds >= HOUR / SECOND)
        sample.starts = sample.tasks.map(({ taskId, service, held = 0 }) => ({
          taskId,
          service,
          peak: held / 2,
          watched: true,
        }));
      const used = isHome ? Math.min(DISK.total, DISK.now + (DISK.perDay * (at - this.start)) / DAY) : DISK.usual;
      const killedAt = at - this.leakAge(at);
      const oomKills = sample.tasks
        .filter(({ service }) => service === LEAKER && this.leakAge(at) < seconds * SECOND)
        .map(({ service, slot }) => {
          const key = `killed-${killedAt}`;
          return {
            key,
            taskId: key,
            at: killedAt,
            service,
            slot,
            cause: "limit" as const,
            limit: LEAK.limit,
            ended: true,
            age: LEAK.period / SECOND,
          };
        });
      return { ...report, measuresWaits: true, disk: { used, total: DISK.total }, oomKills };
    });
  }
}
