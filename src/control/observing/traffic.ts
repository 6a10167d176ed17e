import { groupBy, sum } from "../../base/collections.js";
import type { Traffic } from "../../cluster/snapshot.js";
import type { SwarmState } from "../../cluster/swarm.js";
import type { PlacedTask } from "../load/planning.js";

/** Edges between today's services. Peers that are still addresses are virtual IPs, or tasks on nodes with no agent. */
export function trafficOf(
  flows: readonly Traffic[],
  { services }: SwarmState,
  placed: readonly PlacedTask[],
): Traffic[] {
  const names = new Map(services.map(({ name }) => [name, name]));
  for (const { name, addresses = [] } of services) for (const address of addresses) names.set(address, name);
  for (const { service, addresses = [] } of placed) for (const address of addresses) names.set(address, service.name);
  const known = flows.flatMap((flow) =>
    names.has(flow.from) && names.has(flow.to) ? { ...flow, to: names.get(flow.to)! } : [],
  );
  return [...groupBy(known, ({ from, to }) => `${from}\n${to}`).values()]
    .map((edges) => ({ ...edges[0]!, bytesPerSecond: sum(edges.map((edge) => edge.bytesPerSecond)) }))
    .sort((a, b) => b.bytesPerSecond - a.bytesPerSecond);
}
