import { groupBy, sum } from "../../base/collections.js";
import { constraintChecker, labelValue } from "../../cluster/constraints.js";
import { equipmentChecker } from "../../cluster/eligibility.js";
import { keepsData } from "../../cluster/pins.js";
import { Placement } from "../../cluster/placement.js";
import { type Node, RESOURCES, type Service, type Snapshot } from "../../cluster/snapshot.js";

/** `data`: it would come back without its data. `stranded`: nowhere else can run it. `gap`: down until Swarm restarts it. */
export type Exposure = { service: string; place: string; harm: "data" | "stranded" | "gap" };

const ZONE_LABEL = /(^|[./_-])(zone|az|region|datacenter|dc|rack|site)$/i;

/** Each node, and each zone of several nodes that is not the whole swarm. */
function failureDomains({ nodes, services }: Snapshot): { place: string; members: Node[] }[] {
  const named = nodes.flatMap((node) => Object.keys(node.labels)).filter((key) => ZONE_LABEL.test(key));
  const keys = new Set([
    ...named.map((key) => `node.labels.${key}`),
    ...services.flatMap((service) => service.preferences),
  ]);
  const zones = [...keys].flatMap((key) =>
    [...groupBy(nodes, (node) => labelValue(node, key))].flatMap(([value, members]) =>
      value && members.length > 1 && members.length < nodes.length
        ? { place: `${key.replace(/^\w+\.labels\./, "")}=${value}`, members }
        : [],
    ),
  );
  return [...nodes.map((node) => ({ place: node.hostname, members: [node] })), ...zones];
}

function hasRefuge(placement: Placement, service: Service, lost: readonly Node[]): boolean {
  const [unmet, lacking] = [constraintChecker(service.constraints), equipmentChecker(service)];
  const hasRoom = (node: Node): boolean =>
    RESOURCES.every(
      (resource) => placement.reserved(node, resource) + service.reservations[resource] <= node[resource],
    );
  return placement.snapshot.nodes.some(
    (node) =>
      node.state === "ready" &&
      node.availability === "active" &&
      !lost.includes(node) &&
      unmet(node) === undefined &&
      // A path that no agent has confirmed may well be there.
      (lacking(node)?.code ?? "path") === "path" &&
      hasRoom(node),
  );
}

const GRAVITY = { gap: 0, data: 1, stranded: 2 };

/** The services with every replica in one node or zone. A zone is named only where losing it is worse than losing a node. */
export function exposures(snapshot: Snapshot): Exposure[] {
  const placement = new Placement(snapshot);
  const found = new Map<string, Exposure[]>();
  for (const { place, members } of failureDomains(snapshot))
    for (const name of new Set(members.flatMap((node) => [...placement.guests(node.id).keys()]))) {
      const service = placement.services.get(name)!;
      const inside = sum(members.map((node) => placement.count(name, node.id)));
      if (service.mode !== "replicated" || inside < placement.replicas(name)) continue;
      const harm = hasRefuge(placement, service, members) ? (keepsData(service) ? "data" : "gap") : "stranded";
      const known = found.get(name) ?? [];
      if (known.every((other) => GRAVITY[other.harm] < GRAVITY[harm]))
        found.set(name, [...known, { service: name, place, harm }]);
    }
  return [...found.values()].flat();
}
