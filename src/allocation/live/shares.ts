import { sum } from "../../base/collections.js";
import { secure } from "../claims.js";
import { type Allocation, eachResource, RESOURCES, type Resources } from "../types.js";
import type { NodeLoad, Tenant } from "./node-load.js";
import { roomFor } from "./observe.js";

/** A tenant's part of its node. */
export type Share = Tenant & { traced: boolean; secured: Resources; amount: Resources };

export type Division = { node: NodeLoad; room: Resources; shares: Share[] };

/**
 * AlphaR's budget is the whole swarm's, but an idle core on one node is no use on another. So on each node use is
 * secured afresh, and what is left goes by the headroom that the network gave each service, spread over its tasks.
 */
export function divideNodes(
  nodes: readonly NodeLoad[],
  allocation: Allocation,
  traced: ReadonlySet<string>,
): Division[] {
  const replicas = new Map<string, number>();
  for (const { service, tasks } of nodes.flatMap(({ tenants }) => tenants))
    replicas.set(service, (replicas.get(service) ?? 0) + tasks);

  return nodes.map((node) => {
    const members = node.tenants.flatMap((tenant) =>
      allocation.has(tenant.service) ? { ...tenant, traced: traced.has(tenant.service) } : [],
    );
    const room = roomFor(members, node);
    const shares = members.map((member) => ({
      ...member,
      secured: eachResource(() => 0),
      amount: eachResource(() => 0),
    }));
    for (const resource of RESOURCES) {
      const secured = secure(resource, members, room[resource]);
      const asked = members.map(({ service, tasks }) => {
        const { amount, secured: due } = allocation.get(service)!;
        return (Math.max(0, amount[resource] - due[resource]) * tasks) / replicas.get(service)!;
      });
      const [left, allAsked] = [room[resource] - sum(secured), sum(asked)];
      shares.forEach((share, index) => {
        share.secured[resource] = secured[index]!;
        share.amount[resource] = secured[index]! + left * (allAsked > 0 ? asked[index]! / allAsked : 1 / shares.length);
      });
    }
    return { node, room, shares };
  });
}
