import { groupBy, indexBy } from "../../base/collections.js";
import type { Resource } from "../../cluster/snapshot.js";
import { readLongNodeLoad } from "../../store/node-load.js";
import { ROLLUP_PERIOD } from "../../store/samples.js";
import type { Steps } from "../../store/steps.js";
import type { Controller } from "../controller.js";

const POINTS = 240;

/** Mean utilisation in steps of `step` milliseconds. It is null where a node did not report. */
export type LoadOverTime = {
  step: number;
  times: number[];
  nodes: ({ hostname: string } & Record<Resource, (number | null)[]>)[];
};

/** Where a chart of the last `range` milliseconds is read from, and in which steps. */
export function stepsFor(settings: Controller["settings"], range: number): Steps {
  const raw = range <= settings.retention.samples;
  const step = Math.ceil(Math.max(range / POINTS, raw ? 1.5 * settings.agent.interval : ROLLUP_PERIOD));
  return { table: raw ? "samples" : "rollups", from: Date.now() - range, step };
}

/** `hostnames` is by node id, in the order to show them. `only` is the id of one node. */
export async function loadOverTime(
  { store, settings }: Pick<Controller, "store" | "settings">,
  hostnames: ReadonlyMap<string, string>,
  range: number,
  only?: string,
): Promise<LoadOverTime> {
  const query = stepsFor(settings, range);
  const rows = await readLongNodeLoad(store.database, query, only);
  const times = [...new Set(rows.map((row) => row.at))];
  const [rowsOf, facts] = [groupBy(rows, (row) => row.nodeId), store.nodeFacts()];
  const nodes = [...new Set([...hostnames.keys(), ...rowsOf.keys()])].flatMap((id) => {
    const size = facts.get(id)?.host;
    if (!size || !rowsOf.has(id)) return [];
    const byTime = indexBy(rowsOf.get(id)!, (row) => row.at);
    const shares = (resource: Resource): (number | null)[] =>
      times.map((at) =>
        byTime.has(at) ? Math.round((1000 * byTime.get(at)![resource]) / size[resource]) / 1000 : null,
      );
    return { hostname: hostnames.get(id) ?? id, cpu: shares("cpu"), memory: shares("memory") };
  });
  return { step: query.step, times, nodes };
}
