import { indexBy } from "../../../base/collections.js";
import type { Blocker } from "../../../cluster/blocker.js";
import { replacementOf } from "../../../cluster/pins.js";
import type { Service, Snapshot } from "../../../cluster/snapshot.js";
import { PAUSED_LABEL, TARGET_LABEL } from "../../../cluster/specs.js";
import type { LiveNode, SwarmState } from "../../../cluster/swarm.js";
import { bearsEveryWrite } from "../evictions.js";
import { NodeWrites } from "./node-writes.js";

function refusalsAmong(
  nodes: readonly LiveNode[],
  why: (node: LiveNode) => Blocker | undefined,
): Record<string, Blocker> | undefined {
  const entries = nodes.flatMap((node) => {
    const hold = why(node);
    return hold ? [[node.id, hold] as const] : [];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Tells the gate and the planners of the moves that the mover would refuse for the sake of a node's other tasks. */
export function withBarredNodes(snapshot: Snapshot, state: SwarmState): Snapshot {
  const live = indexBy(state.services, ({ id }) => id);
  const nodes = state.nodes.filter(({ availability }) => availability === "active");
  // The usual case, which spares a look at every pair of a service and a node.
  const isClear =
    bearsEveryWrite(state) && !nodes.some(({ labels }) => PAUSED_LABEL in labels || TARGET_LABEL in labels);
  const services = snapshot.services.map((service): Service => {
    const own = live.get(service.id ?? "");
    if (own?.replicas === undefined || (isClear && !own.genericResources)) return service;
    const writes = new NodeWrites(state, own, replacementOf(service, own.replicas));
    const barredFrom = refusalsAmong(nodes, (node) => writes.whyNotFrom(node));
    const barredTo = refusalsAmong(nodes, (node) => writes.whyNotTo(node));
    return { ...service, ...(barredFrom && { barredFrom }), ...(barredTo && { barredTo }) };
  });
  return { ...snapshot, services };
}
