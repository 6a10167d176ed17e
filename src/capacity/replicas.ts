import { sum } from "../base/collections.js";
import { HOT, SLACK } from "../cluster/eligibility.js";
import { keepsData } from "../cluster/pins.js";
import { RESOURCES, type Service, type Task } from "../cluster/snapshot.js";
import { slots } from "../planners/explain/fit.js";
import type { Scheduler } from "../planners/explain/scheduler.js";
import { isKnown } from "./landing.js";

/** How many more replicas fit, if no other service grows. */
export type Headroom = {
  service: string;
  replicas: number;
  /** How many more Swarm would place. */
  byReservations: number | "unlimited";
  /** How many of those fit with no node hot, if each uses what the busiest replica does now. */
  byLoad: number | "unlimited" | "unknown";
  /** What ends `byReservations`. */
  limit?: string;
  localData: boolean;
};

const counted = (count: number): number | "unlimited" => (Number.isFinite(count) ? count : "unlimited");

export function headroomOf(scheduler: Scheduler, service: Service, tasks: readonly Task[]): Headroom {
  const { nodes, free, placement } = scheduler;
  const { needs, most } = scheduler.claim(service, 0);
  const rooms = nodes
    .map((node, index) => ({ node, room: slots(free[index]!, needs, most[index]!) }))
    .filter(({ room }) => room > 0);
  const measured = tasks.filter(isKnown);
  const uses = RESOURCES.map((resource) => ({
    resource,
    use: measured.reduce((highest, task) => Math.max(highest, task[resource]), 0),
  })).filter(({ use }) => use > 0);
  const byLoad = rooms.map(({ node, room }) => {
    const counts = uses.map(({ resource, use }) =>
      Math.floor(((HOT - placement.utilisation(node, resource)) * node[resource]) / use + SLACK),
    );
    return Math.max(0, Math.min(room, ...counts));
  });
  const isMeasured = rooms.length === 0 || (measured.length > 0 && rooms.every(({ node }) => isKnown(node)));
  const byReservations = counted(sum(rooms.map(({ room }) => room)));
  return {
    service: service.name,
    replicas: tasks.length,
    byReservations,
    byLoad: isMeasured ? counted(sum(byLoad)) : "unknown",
    limit: byReservations === "unlimited" ? undefined : scheduler.limits(service),
    localData: keepsData(service),
  };
}
