import { secure } from "../../allocation/claims.js";
import { eachResource, RESOURCES, type Resources } from "../../allocation/types.js";
import { sum } from "../../base/collections.js";
import { delay, meanTimes } from "./performance.js";
import { demandOf, type Moment } from "./world.js";

/** Something to maximise, given each application's mean response time; and its slope by each of those. */
export type Objective = (times: readonly number[], moment: Moment) => { value: number; slopes: number[] };

const NUDGE = 1e-5;

/** The objective, and what one more unit of each resource at each station would add to it. */
export function marginalGains(
  moment: Moment,
  amounts: readonly Resources[],
  objective: Objective,
): { value: number; gains: Resources[] } {
  const { value, slopes } = objective(meanTimes(moment, amounts), moment);
  const gains = moment.stations.map((station, index) => {
    const { cpu, memory, disk } = amounts[index]!;
    const now = delay(station, amounts[index]!);
    const gain = (more: Resources, had: number): number =>
      had > 0 ? (slopes[station.application]! * (delay(station, more) - now)) / (had * NUDGE) : 0;
    return {
      cpu: gain({ cpu: cpu * (1 + NUDGE), memory, disk }, cpu),
      memory: gain({ cpu, memory: memory * (1 + NUDGE), disk }, memory),
      disk: gain({ cpu, memory, disk: disk * (1 + NUDGE) }, disk),
    };
  });
  return { value, gains };
}

/** Scales `parts` so that each resource's come to `total`. */
function scaledTo(total: Resources, parts: readonly Resources[]): Resources[] {
  const scale = eachResource((resource) => total[resource] / sum(parts.map((part) => part[resource])));
  return parts.map((part) => eachResource((resource) => part[resource] * scale[resource]));
}

/** What the true demands secure, and the rest split by their square roots: best for one chain of M/M/1 queues. */
export function squareRootSplit({ world, stations }: Moment): { floors: Resources[]; extras: Resources[] } {
  const services = stations.map((station) => ({ traced: !station.model.appetite, use: demandOf(station) }));
  const secured = RESOURCES.map((resource) => secure(resource, services, world.budget[resource]));
  const floors = stations.map((_, index) => eachResource((_, column) => secured[column]![index]!));
  const headroom = eachResource((resource, column) => world.budget[resource] - sum(secured[column]!));
  const roots = floors.map((floor) => eachResource((resource) => Math.sqrt(floor[resource]) + 1e-9));
  return { floors, extras: scaledTo(headroom, roots) };
}

export function added(floors: readonly Resources[], extras: readonly Resources[]): Resources[] {
  return floors.map((floor, index) => eachResource((resource) => floor[resource] + extras[index]![resource]));
}

/** The best allocation that gives every service its demand. Headroom flows to where it gains most, until all gain alike. */
export function optimise(moment: Moment, objective: Objective, rounds = 40): Resources[] {
  const start = squareRootSplit(moment);
  const { floors } = start;
  let { extras } = start;
  const headroom = eachResource((resource) => sum(extras.map((extra) => extra[resource])));
  let best = marginalGains(moment, added(floors, extras), objective);
  for (let round = 0, pace = 0.5; round < rounds; round++) {
    const { gains } = best;
    const usual = eachResource(
      (resource) => sum(extras.map((extra, index) => extra[resource] * gains[index]![resource])) / headroom[resource],
    );
    const grown = extras.map((extra, index) =>
      eachResource((resource) => {
        const ratio = usual[resource] > 0 ? gains[index]![resource] / usual[resource] : 1;
        return extra[resource] * Math.max(0.25, Math.min(4, ratio)) ** pace;
      }),
    );
    const tried = scaledTo(headroom, grown);
    const outcome = marginalGains(moment, added(floors, tried), objective);
    if (outcome.value > best.value) [extras, best, pace] = [tried, outcome, Math.min(1, pace * 1.3)];
    else pace /= 2;
  }
  return added(floors, extras);
}
