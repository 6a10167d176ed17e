import { groupBy } from "../base/collections.js";
import { formatBytes } from "../base/units.js";
import { constraintChecker } from "../cluster/constraints.js";
import { type Load, type Resource, RESOURCES } from "../cluster/snapshot.js";
import type { LiveNode, LiveService, SwarmState } from "../cluster/swarm.js";
import type { Advice } from "./advice.js";
import { formatCores } from "./findings.js";
import { MIB } from "./headroom.js";

/** `free` is what no task has reserved. */
type Room = { node: LiveNode; size: Load; free: Load };

const FIELD = { cpu: "cpuReservation", memory: "memoryReservation" } as const;
const SLACK = 1e-9;

const format = (resource: Resource, amount: number): string =>
  resource === "cpu" ? formatCores(Math.max(0, amount)) : formatBytes(Math.max(0, amount));

function fitLimit(advice: Advice, eligible: Room[]): void {
  const { sizes, findings, leastLimit } = advice;
  const largest = Math.max(0, ...eligible.map(({ size }) => size.memory));
  if (sizes.memoryLimit === undefined || sizes.memoryLimit <= largest) return;
  const wanted = formatBytes(sizes.memoryLimit);
  const cut = Math.floor(largest / MIB) * MIB;
  const fits = cut >= leastLimit;
  if (fits) sizes.memoryLimit = cut;
  else delete sizes.memoryLimit;
  advice.confidence = "low";
  if (eligible.length === 0) {
    const remedy = "Check its constraints, and that its nodes are ready and active.";
    findings.unshift({ code: "fits-no-node", reason: "No node may run it now, so no limit is advised.", remedy });
    return;
  }
  findings.unshift({
    code: "fits-no-node",
    reason: `It should have a limit of ${wanted}, but the largest node that may run it has ${formatBytes(largest)}, so ${fits ? "the limit stops there" : "none is advised"}.`,
    remedy: "Give it a larger node, or make it use less.",
  });
}

/** Why the reservation cannot grow to `wanted`, if so. `hosts` has a node once for each task. */
function lackOfRoom(
  service: LiveService,
  resource: Resource,
  wanted: number,
  hosts: Room[],
  eligible: Room[],
): string | undefined {
  const more = wanted - service.reservations[resource];
  const counts = new Map([...groupBy(hosts, (room) => room)].map(([room, tasks]) => [room, tasks.length]));
  const left = (room: Room): number => room.free[resource] - more * (counts.get(room) ?? 0);
  const full = hosts.find((room) => left(room) < -SLACK);
  if (full) return `${full.node.hostname}, where it runs, has only ${format(resource, full.free[resource])} unreserved`;
  if (hosts.length > 0 && service.updateOrder !== "start-first") return undefined;
  const hasRoom = (room: Room): boolean => left(room) >= wanted - SLACK;
  if (service.mode === "global" ? hosts.every(hasRoom) : eligible.some(hasRoom)) return undefined;
  return `no node would have that much unreserved for ${hosts.length > 0 ? "the new task of a start-first update" : "it"}`;
}

/**
 * Cuts or withholds what would not fit. A larger reservation must fit where the tasks run now, beside the other advice:
 * else Swarm would leave one pending, or start it on another node, without its data. Room that smaller reservations
 * would free is not counted, since they may be deployed later or never. `sizes` has nodes' real sizes, where known.
 */
export function fitToNodes(advices: readonly Advice[], state: SwarmState, sizes: ReadonlyMap<string, Load>): void {
  const rooms = new Map(
    state.nodes.map((node): [string, Room] => {
      const { cpu, memory } = sizes.get(node.id) ?? node;
      const size = { cpu: Math.min(cpu, node.cpu), memory: Math.min(memory, node.memory) };
      return [node.id, { node, size, free: { ...size } }];
    }),
  );
  const placed = state.tasks.filter(
    (task) => ["running", "ready"].includes(task.desiredState) && rooms.has(task.nodeId ?? ""),
  );
  for (const { nodeId, reservations } of placed)
    for (const resource of RESOURCES) rooms.get(nodeId!)!.free[resource] -= reservations?.[resource] ?? 0;
  const tasksOf = groupBy(placed, (task) => task.serviceId);
  const services = new Map(state.services.map((service) => [service.name, service]));

  for (const advice of advices) {
    const service = services.get(advice.subject.name)!;
    const unmet = constraintChecker(service.constraints);
    const hosts = (tasksOf.get(service.id) ?? []).map(({ nodeId }) => rooms.get(nodeId!)!);
    const isOpen = ({ node }: Room): boolean =>
      node.state === "ready" && node.availability === "active" && !unmet(node);
    const eligible = [...rooms.values()].filter((room) => isOpen(room) || hosts.includes(room));
    fitLimit(advice, eligible);
    for (const resource of RESOURCES) {
      const wanted = advice.sizes[FIELD[resource]];
      if (wanted === undefined || wanted <= service.reservations[resource]) continue;
      const lack = lackOfRoom(service, resource, wanted, hosts, eligible);
      if (lack === undefined) {
        for (const room of hosts) room.free[resource] -= wanted - service.reservations[resource];
        continue;
      }
      delete advice.sizes[FIELD[resource]];
      advice.findings.unshift({
        code: "no-room",
        reason: `It should reserve ${format(resource, wanted)}, but ${lack}, so that is not advised.`,
        remedy: "Deploy the reservations that shrink, or move something away, and size it again.",
      });
    }
  }
}
