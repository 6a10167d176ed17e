import { groupBy } from "../base/collections.js";
import type { SchedulerFacts } from "../planners/explain/scheduler.js";
import { comebackOf } from "./actions/drain/restarts.js";
import { placedTasks } from "./observing/assemble.js";
import type { Observation } from "./observing/observer.js";

export function schedulerFacts({ state, now }: Pick<Observation, "state" | "now">): SchedulerFacts {
  const placed = placedTasks(state);
  const tasksOf = groupBy(state.tasks, (task) => task.serviceId);
  const attempts = placed.flatMap((task) => {
    // The policy's window is not read here, and restarts from before it would not count.
    const comeback = comebackOf(task.service, task, tasksOf.get(task.serviceId)!, { now });
    return comeback === "used-up" || comeback === "unsure" ? [task.id] : [];
  });
  return {
    sizes: new Map(state.nodes.map(({ id, cpu, memory }) => [id, { cpu, memory }])),
    reservations: new Map(placed.map(({ id, reservations = { cpu: 0, memory: 0 } }) => [id, reservations])),
    ties: new Map(state.services.flatMap(({ name, tiedTo }) => (tiedTo ? [[name, tiedTo]] : []))),
    managers: new Map(state.nodes.flatMap(({ id, manager }) => (manager ? [[id, manager.reachable]] : []))),
    lastAttempts: new Set(attempts),
  };
}
