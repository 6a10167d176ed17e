import { groupBy, sum } from "../../base/collections.js";
import type { Load } from "../../cluster/snapshot.js";
import type { SwarmState } from "../../cluster/swarm.js";
import type { LatestSample } from "../../store/latest.js";
import { METRICS, type Usage } from "../../store/packing.js";
import { type NodeFacts, seriesKey } from "../../store/samples.js";
import { placedTasks } from "../observing/assemble.js";

/** `usage` is absent where nothing is measured, and sums the `measured` of the row's `tasks`. */
export type UsageRow = { name: string; node?: string; tasks: number; measured: number; usage?: Usage; size?: Load };
export type UsageViews = Record<"nodes" | "services" | "tasks", UsageRow[]>;

function total(name: string, rows: readonly UsageRow[]): UsageRow {
  const known = rows.flatMap((row) => row.usage ?? []);
  const usage = Object.fromEntries(METRICS.map((metric) => [metric, sum(known.map((each) => each[metric]))])) as Usage;
  // Shares do not add up, and it is the worst one that hurts.
  usage.throttled = Math.max(0, ...known.map((each) => each.throttled));
  return { name, tasks: rows.length, measured: known.length, usage };
}

/** The latest sample of everything that runs now, by task, service and node. */
export function usageViews(
  state: SwarmState,
  latest: ReadonlyMap<string, LatestSample>,
  facts: ReadonlyMap<string, NodeFacts>,
): UsageViews {
  const hostnames = new Map(state.nodes.map(({ id, hostname }) => [id, hostname]));
  const entries = placedTasks(state).map(({ service, slot, nodeId }) => {
    const usage = latest.get(nodeId)?.tasks.get(seriesKey(service.name, slot, nodeId));
    const node = hostnames.get(nodeId)!;
    return {
      service: service.name,
      nodeId,
      row: { name: `${service.name}.${slot || node}`, node, tasks: 1, measured: usage ? 1 : 0, usage },
    };
  });
  const [ofService, ofNode] = [groupBy(entries, (entry) => entry.service), groupBy(entries, (entry) => entry.nodeId)];
  const rowsIn = (group: typeof entries = []): UsageRow[] => group.map((entry) => entry.row);
  return {
    tasks: rowsIn(entries),
    services: state.services.map(({ name }) => {
      const row = total(name, rowsIn(ofService.get(name)));
      return row.measured > 0 ? row : { ...row, usage: undefined };
    }),
    nodes: state.nodes.map((node) => {
      const row = total(node.hostname, rowsIn(ofNode.get(node.id)));
      const sample = latest.get(node.id);
      const { cpu, memory } = facts.get(node.id)?.host ?? node;
      const usage = sample && {
        ...row.usage!,
        cpu: sample.cpu ?? row.usage!.cpu,
        memory: sample.memory ?? row.usage!.memory,
      };
      return { ...row, usage, size: { cpu, memory } };
    }),
  };
}
