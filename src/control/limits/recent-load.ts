import type { NodeLoad, Tenant } from "../../allocation/types.js";
import { groupBy, mean, sum } from "../../base/collections.js";
import type { Report, Sample, TaskSample } from "../../protocol/report.js";

type Heard = { cores: number; manager: string | undefined; samples: Sample[] };

/** A task's rates count for the part of the window in which it ran. */
function tenantsOf(samples: readonly Sample[]): Tenant[] {
  const seconds = sum(samples.map((sample) => sample.seconds));
  const rows = samples.flatMap((sample) => sample.tasks.map((task) => ({ task, weight: sample.seconds / seconds })));
  const rowsOf = groupBy(rows, ({ task }) => task.service);
  return [...groupBy(samples.at(-1)!.tasks, ({ service }) => service)].map(([service, latest]) => {
    const own = rowsOf.get(service)!;
    const rate = (figure: (task: TaskSample) => number): number =>
      sum(own.map(({ task, weight }) => figure(task) * weight));
    const waits = own.flatMap(({ task }) => task.waiting ?? []);
    return {
      service,
      tasks: latest.length,
      cpu: rate((task) => task.cpu),
      disk: rate((task) => task.diskRead + task.diskWrite),
      waiting: waits.length > 0 ? mean(waits) : undefined,
    };
  });
}

/** Each node's load over the last `window` milliseconds, kept in memory: a decision needs no older sample. */
export class RecentLoad {
  private readonly heard = new Map<string, Heard>();

  constructor(private readonly window: number) {}

  note({ nodeId, host, limits, samples, sentAt }: Report, now: number): void {
    const before = this.heard.get(nodeId);
    const dated = samples.map(({ flows: _flows, ...sample }) => ({ ...sample, at: now - (sentAt - sample.at) }));
    const recent = [...(before?.samples ?? []), ...dated].filter(({ at }) => at > now - this.window);
    this.heard.set(nodeId, { cores: host.cpu, manager: limits?.manager, samples: recent });
  }

  /** The managers whose orders the nodes follow. */
  get managers(): Set<string> {
    return new Set([...this.heard.values()].flatMap(({ manager }) => manager ?? []));
  }

  /** Those of `ids` that have reported within the window. The others are forgotten. */
  nodes(ids: ReadonlySet<string>, now: number): NodeLoad[] {
    for (const id of this.heard.keys()) if (!ids.has(id)) this.heard.delete(id);
    return [...this.heard].flatMap(([id, { cores, samples: all }]) => {
      const samples = all.filter(({ at }) => at > now - this.window);
      if (samples.length === 0) return [];
      const tenants = tenantsOf(samples);
      const whole = mean(samples.flatMap(({ node }) => node?.cpu ?? []));
      return { id, cores, cpu: Math.max(whole, sum(tenants.map(({ cpu }) => cpu))), tenants };
    });
  }
}
