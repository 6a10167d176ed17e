import { setTimeout as sleep } from "node:timers/promises";
import { type Log, silentLog } from "../base/log.js";
import { MINUTE, SECOND } from "../base/units.js";
import { VERSION } from "../base/version.js";
import type { Settings } from "../config/settings.js";
import type { DockerClient } from "../docker/client.js";
import { type EngineFacts, readEngineFacts } from "../docker/local-engine.js";
import type { OomKillReport, Report, Sample } from "../protocol/report.js";
import { rounded, steadyNow } from "./counters.js";
import { FlowMeter } from "./flow-meter.js";
import { GroupWatcher } from "./group-watcher.js";
import { Inventory } from "./inventory.js";
import { Machine, type NodeCounters } from "./machine.js";
import { OomWatcher } from "./oom/watcher.js";
import { PathChecker } from "./path-checker.js";
import { StartWatcher } from "./peaks.js";
import { TaskMeter } from "./task-meter.js";
import { WaitMeter } from "./waits/meter.js";

export type AgentSettings = Settings["agent"];

/** How long the engine's word on its node and managers holds. Asking makes it run several programs. */
const ENGINE_FACTS_LAST = MINUTE;

function nodeUsage(before: NodeCounters | undefined, after: NodeCounters | undefined): Pick<Sample, "node"> {
  if (!before || !after || after.cpuSeconds < before.cpuSeconds) return {};
  const cpu = (after.cpuSeconds - before.cpuSeconds) / ((after.at - before.at) / SECOND);
  return { node: { cpu: rounded(cpu), memory: after.memory } };
}

/** Measures one engine's node and tasks. It only ever sends Docker GET requests. */
export class NodeSampler {
  private readonly machine: Machine;
  private readonly tasks: TaskMeter;
  private readonly paths: PathChecker;
  private readonly inventory: Inventory;
  private readonly flows: FlowMeter | undefined;
  private engineFactsExpire = steadyNow() + ENGINE_FACTS_LAST;
  private previous: { at: number; node: NodeCounters | undefined } | undefined;
  private onNode = false;
  private announced = "";
  private readonly groups: GroupWatcher | undefined;
  private readonly waits: WaitMeter | undefined;
  private onKills: ((kills: OomKillReport[]) => void) | undefined;
  private kills: { watcher: OomWatcher; source: Report["source"] } | undefined;

  private constructor(
    private readonly client: DockerClient,
    public engine: EngineFacts,
    settings: AgentSettings,
    private readonly log: Log,
  ) {
    this.machine = new Machine(settings.hostRoot);
    this.tasks = new TaskMeter(client, this.machine, settings.source !== "docker-stats", log);
    this.paths = new PathChecker(this.machine.root, log);
    this.inventory = new Inventory(client);
    this.flows = settings.flows ? new FlowMeter(log) : undefined;
    const { cgroups } = this.machine;
    if (!cgroups || settings.source === "docker-stats") return;
    this.waits = new WaitMeter(this.machine, cgroups);
    this.groups = new GroupWatcher(cgroups, {
      created: (id, group) => this.tasks.starts?.add(id, group),
      removed: () => void this.kills?.watcher.check(),
    });
  }

  static async create(client: DockerClient, settings: AgentSettings, log: Log): Promise<NodeSampler> {
    return new NodeSampler(client, await readEngineFacts(client), settings, log);
  }

  /** The managers' addresses, as the engine last gave them. */
  get managers(): string[] {
    return this.engine.managers;
  }

  /** Whether it has looked at the node, and so can report on it. */
  get hasLooked(): boolean {
    return this.previous !== undefined;
  }

  watchClosely(services: ReadonlySet<string>): void {
    if (this.waits) this.waits.watchedClosely = services;
  }

  /** From now on it also watches between samples, for start-up peaks and for OOM kills. */
  follow(onKills: (kills: OomKillReport[]) => void): void {
    this.onKills = onKills;
    this.machine.files.keep();
    if (this.groups) this.tasks.starts = new StartWatcher(this.machine.cgroups!);
    this.groups?.cover([]);
  }

  get source(): Report["source"] {
    return (this.onNode && this.tasks.readsCgroups && this.machine.cgroups?.source) || "docker-stats";
  }

  /** The load since the last call; undefined for the first, and for the first after a failure. */
  async sample(): Promise<Sample | undefined> {
    const before = this.previous;
    this.previous = undefined;
    const tasks = await this.askEngine();
    this.onNode = this.machine.isNodeOf(this.engine, this.tasks.containerCount);
    this.announce();
    const node = this.onNode ? this.machine.readNode() : undefined;
    const at = steadyNow();
    this.previous = { at, node };
    const usage = nodeUsage(before?.node, node);
    const busy = this.onNode
      ? this.waits?.measure(this.tasks.subjects, this.tasks.taskCount, usage.node?.cpu)
      : undefined;
    this.keepFollowing();
    const flows = await this.flows?.measure(this.tasks.flowSources());
    await this.inventory.refresh(this.tasks.facts());
    if (!before) return undefined;
    const starts = this.tasks.takeStarts();
    return {
      at: Math.round(at),
      seconds: Math.ceil(at - before.at) / SECOND,
      ...usage,
      ...(busy && { busy }),
      tasks,
      ...(flows?.length ? { flows } : {}),
      ...(starts.length > 0 ? { starts } : {}),
    };
  }

  /** Wraps samples in what else is known of the node as of the last one. `paths` are host paths to check. */
  async report(samples: Sample[], paths: string[]): Promise<Report> {
    const { engine, onNode } = this;
    const [host, pathFacts, disk] = await Promise.all([
      onNode ? this.machine.size(engine) : { cpu: engine.cpu, memory: engine.memory },
      onNode && this.machine.showsFilesOf(engine) ? this.paths.check(paths) : [],
      onNode ? this.machine.readDisk(engine) : undefined,
    ]);
    return {
      version: 1,
      nodeId: engine.nodeId,
      sentAt: Math.round(steadyNow()),
      agentVersion: VERSION,
      source: this.source,
      host,
      samples,
      containers: this.tasks.facts(),
      paths: pathFacts,
      ...this.inventory.facts,
      disk,
      flowFault: this.flows?.fault,
      measuresWaits: this.source !== "docker-stats" && this.waits?.canSee,
    };
  }

  close(): void {
    this.onKills = undefined;
    const { paths, groups, waits, tasks, kills, machine } = this;
    for (const part of [paths, groups, waits, tasks.starts, kills?.watcher, machine.files]) part?.close();
  }

  private keepFollowing(): void {
    const { client, log, onKills, source, machine, tasks } = this;
    if (!onKills) return;
    machine.files.sweep();
    this.groups?.cover(tasks.running().flatMap(({ group }) => group ?? []));
    if (this.kills?.source !== source) {
      this.kills?.watcher.close();
      const kernel = source === "docker-stats" ? undefined : { cgroups: machine.cgroups!, proc: machine.proc };
      this.kills = {
        source,
        watcher: new OomWatcher({ client, kernel, running: () => tasks.running(), onKills, log }),
      };
    }
    void this.kills.watcher.check();
  }

  private async askEngine(): Promise<Sample["tasks"]> {
    try {
      if (steadyNow() >= this.engineFactsExpire) {
        this.engine = await readEngineFacts(this.client);
        this.engineFactsExpire = steadyNow() + ENGINE_FACTS_LAST;
      }
      return await this.tasks.measure();
    } catch (error) {
      // An engine that was away may come back as another node.
      this.engineFactsExpire = 0;
      throw error;
    }
  }

  private announce(): void {
    const message = this.onNode
      ? `Measuring this node, and its tasks from ${this.source}`
      : "Measuring tasks alone, from docker-stats: the node's cgroups are out of sight. In a container, set agent.hostRoot";
    if (message !== this.announced) this.log[this.onNode ? "info" : "warn"]({ node: this.engine.hostname }, message);
    this.announced = message;
  }
}

const QUICK_SAMPLES = 3;

/** A report from a short look, for planning without a daemon. A slow engine gives fewer samples, but at least one. */
export async function measureOnce(
  client: DockerClient,
  settings: AgentSettings,
  { milliseconds = 2 * SECOND, paths = [] }: { milliseconds?: number; paths?: string[] } = {},
): Promise<Report> {
  // Counting flows changes a setting in each container, which a look must not do.
  const sampler = await NodeSampler.create(client, { ...settings, flows: false }, silentLog);
  try {
    await sampler.sample();
    const end = steadyNow() + milliseconds;
    const samples: Sample[] = [];
    do {
      await sleep(milliseconds / QUICK_SAMPLES);
      const sample = await sampler.sample();
      if (sample) samples.push(sample);
    } while (samples.length < QUICK_SAMPLES && steadyNow() < end);
    return await sampler.report(samples, paths);
  } finally {
    sampler.close();
  }
}
