import { mean } from "../../base/collections.js";
import { formatDuration } from "../../base/units.js";
import { meanLoad } from "../../cluster/load-words.js";
import { loadOverTime, stepsFor } from "../../control/load/over-time.js";
import type { LoadView, Series, ServiceLoadView } from "../../dashboard/api.js";
import { readServiceLoad } from "../../store/service-load.js";
import type { Source } from "./source.js";

export type StoredLoad = Omit<ServiceLoadView, "limit" | "reservation">;

/** `hostnames` is by node id, in the order to show them. */
export async function loadOf(
  source: Source,
  hostnames: ReadonlyMap<string, string>,
  range: number,
  only?: string,
): Promise<LoadView> {
  const { times, nodes, step } = await loadOverTime(source, hostnames, range, only);
  return { basis: meanLoad(step), step, times, nodes };
}

export async function storedLoadOf({ store, settings }: Source, service: string, range: number): Promise<StoredLoad> {
  const query = stepsFor(settings, range);
  const steps = await readServiceLoad(store.database, service, query);
  const across = (pick: (loads: number[]) => number): Series => {
    const line = (resource: keyof Series): (number | null)[] =>
      steps.map(({ replicas }) =>
        replicas.length === 0 ? null : Number(pick(replicas.map((each) => each[resource])).toPrecision(4)),
      );
    return { cpu: line("cpu"), memory: line("memory") };
  };
  return {
    basis: `Each point is one replica's mean over ${formatDuration(query.step)}, so a short peak can be higher. Limits and reservations are today's.`,
    step: query.step,
    times: steps.map(({ at }) => at),
    busiest: across((loads) => Math.max(...loads)),
    mean: steps.some(({ replicas }) => replicas.length > 1) ? across(mean) : undefined,
  };
}
