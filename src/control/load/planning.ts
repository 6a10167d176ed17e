import { groupBy, mean, percentile } from "../../base/collections.js";
import type { DataQuality, Load, Resource, Task } from "../../cluster/snapshot.js";
import type { LiveService, LiveTask } from "../../cluster/swarm.js";
import type { Settings } from "../../config/settings.js";
import type { LoadWindow, Measured } from "../../store/load-window.js";
import { seriesKey } from "../../store/samples.js";

/** A percentile of fewer samples is no percentile. */
const LEAST_SAMPLES = 3;
/** The guess for a task when nothing in the swarm is measured. */
const NOMINAL_TASK: Load = { cpu: 0.02, memory: 64 * 1024 ** 2 };

export type PlacedTask = LiveTask & { nodeId: string; service: LiveService };

export function qualityOf(measured: Measured | undefined, load: Settings["load"], now: number): DataQuality {
  if (!measured) return "estimated";
  if (now - measured.lastAt > load.staleAfter) return "stale";
  // Samples at the window's edge are lost, so a whole window never quite holds its own length.
  const needed = Math.min(load.minHistory, 0.8 * load.window);
  return measured.samples < LEAST_SAMPLES || measured.seconds * 1000 < needed ? "thin" : "measured";
}

export function perResource(value: (resource: Resource) => number): Load {
  return { cpu: value("cpu"), memory: value("memory") };
}

export function medianLoad(loads: readonly Load[]): Load {
  return perResource((resource) =>
    percentile(
      loads.map((load) => load[resource]),
      50,
    ),
  );
}

/** The mean of its measured siblings, else its reservation, else the median task of the swarm within its limit. */
function estimate(service: LiveService, siblings: readonly Load[], typical: Load): Load {
  return perResource((resource) => {
    if (siblings.length > 0) return mean(siblings.map((sibling) => sibling[resource]));
    return service.reservations[resource] || Math.min(typical[resource], service.limits[resource] || Infinity);
  });
}

export function tasksWithLoad(
  placed: readonly PlacedTask[],
  window: LoadWindow,
  load: Settings["load"],
  now: number,
): Task[] {
  const entries = placed.map((task) => ({
    task,
    measured: window.tasks.get(seriesKey(task.service.name, task.slot, task.nodeId)),
  }));
  const known = entries.filter((entry) => entry.measured !== undefined);
  const typical = known.length === 0 ? NOMINAL_TASK : medianLoad(known.map((entry) => entry.measured!));
  const siblings = groupBy(known, (entry) => entry.task.service);
  const estimates = new Map<LiveService, Load>();
  const estimateFor = (service: LiveService): Load => {
    if (!estimates.has(service))
      estimates.set(service, estimate(service, siblings.get(service)?.map((entry) => entry.measured!) ?? [], typical));
    return estimates.get(service)!;
  };
  return entries.map(({ task: { id, service, nodeId, slot }, measured }) => {
    const { cpu, memory } = measured ?? estimateFor(service);
    const data = qualityOf(measured, load, now);
    return { id, service: service.name, node: nodeId, slot, cpu, memory, data, history: measured?.history };
  });
}
