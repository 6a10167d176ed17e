import type { NodeLoad, Tenant } from "../../allocation/live/node-load.js";
import { totalUse } from "../../allocation/live/observe.js";
import { groupBy, mean, sum } from "../../base/collections.js";
import { parseCpuList } from "../../cluster/cpu-list.js";
import type { Report, Sample, TaskSample } from "../../protocol/report.js";

/** No disk is taken to be slower than this, so a quiet node does not strangle its first backup. */
const SLOWEST_DISK = 50 * 1024 ** 2;

type Heard = Pick<Report, "host" | "limits"> & { samples: Sample[] };

/** A task's rates count for the part of the window in which it ran. Memory is as last seen. */
function tenantsOf(samples: readonly Sample[]): Tenant[] {
  const seconds = sum(samples.map((sample) => sample.seconds));
  const rows = samples.flatMap((sample) => sample.tasks.map((task) => ({ task, weight: sample.seconds / seconds })));
  const rowsOf = groupBy(rows, ({ task }) => task.service);
  return [...groupBy(samples.at(-1)!.tasks, ({ service }) => service)].map(([service, latest]) => {
    const own = rowsOf.get(service)!;
    const rate = (figure: (task: TaskSample) => number): number =>
      sum(own.map(({ task, weight }) => figure(task) * weight));
    const [read, disk] = [rate((task) => task.diskRead), rate((task) => task.diskRead + task.diskWrite)];
    const waits = own.flatMap(({ task }) => (task.waiting === undefined ? [] : Math.max(task.waiting, task.throttled)));
    return {
      service,
      tasks: latest.length,
      use: { cpu: rate((task) => task.cpu), memory: sum(latest.map((task) => task.memory)), disk },
      readShare: disk > 0 ? read / disk : 0.5,
      waiting: waits.length > 0 ? mean(waits) : undefined,
    };
  });
}

/** Each node's load over the last `window` milliseconds, kept in memory: a decision needs no older sample. */
export class RecentLoad {
  private readonly heard = new Map<string, Heard>();
  private readonly fastestDisk = new Map<string, number>();

  constructor(private readonly window: number) {}

  /** A disk shows its speed at rare times, so this is worth noting even while no service has learned limits. */
  noteDiskSpeed({ nodeId, samples }: Report): void {
    const speeds = samples.map(({ tasks }) => sum(tasks.map((task) => task.diskRead + task.diskWrite)));
    this.fastestDisk.set(nodeId, Math.max(this.fastestDisk.get(nodeId) ?? 0, ...speeds));
  }

  note({ nodeId, host, limits, samples, sentAt }: Report, now: number): void {
    const before = this.heard.get(nodeId);
    const dated = samples.map(({ flows: _flows, ...sample }) => ({ ...sample, at: now - (sentAt - sample.at) }));
    const recent = [...(before?.samples ?? []), ...dated].filter(({ at }) => at > now - this.window);
    this.heard.set(nodeId, { host, limits, samples: recent });
  }

  /** The managers whose orders the nodes follow. */
  get managers(): Set<string> {
    return new Set([...this.heard.values()].flatMap(({ limits }) => limits?.manager ?? []));
  }

  /** Those of `ids` that have reported within the window. The others are forgotten. */
  nodes(ids: ReadonlySet<string>, now: number): NodeLoad[] {
    for (const id of this.heard.keys()) if (!ids.has(id)) this.heard.delete(id);
    return [...this.heard].flatMap(([id, heard]) => {
      const samples = heard.samples.filter(({ at }) => at > now - this.window);
      if (samples.length === 0) return [];
      const tenants = tenantsOf(samples);
      const tasks = totalUse(tenants);
      const whole = (resource: "cpu" | "memory"): number =>
        Math.max(tasks[resource], mean(samples.flatMap(({ node }) => node?.[resource] ?? [])));
      const disk = Math.max(SLOWEST_DISK, this.fastestDisk.get(id) ?? 0, tasks.disk);
      return {
        id,
        cpus: parseCpuList(heard.limits?.cpus ?? "") ?? [],
        capacity: { cpu: heard.host.cpu, memory: heard.host.memory, disk },
        use: { cpu: whole("cpu"), memory: whole("memory"), disk: tasks.disk },
        tenants,
      };
    });
  }
}
