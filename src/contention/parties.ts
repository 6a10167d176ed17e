import { sum } from "../base/collections.js";
import { limitRequestOf } from "../cluster/limits.js";
import { whyOneShot } from "../cluster/pins.js";
import type { Service } from "../cluster/snapshot.js";
import { whyStateful } from "../cluster/stateful-images.js";
import type { Rival, Victim } from "./blame.js";
import type { Contended, NodeWaits, WaitSample, WaitTask } from "./slowdown.js";

/** One sample of one node, with what is known of its services. */
export type Moment = {
  node: NodeWaits;
  sample: WaitSample;
  services: ReadonlyMap<string, Service>;
  tasksOf: ReadonlyMap<string, WaitTask[]>;
};

/** Bytes a second, both in and out, from which a task is taken to answer requests. */
const LEAST_TRAFFIC = 2048;
/** A service with less of the use is never blamed, so a crowded node need not study each one for each that waits. */
const NEGLIGIBLE = 0.1;

export function isProtected(service: Service | undefined): boolean {
  const request = service && limitRequestOf(service);
  return request !== undefined && (request.auto || request.slo !== undefined);
}

/** Whether its spec shows that somebody waits for its answers. */
export function isServer(service: Service | undefined): boolean {
  if (!service) return false;
  const isReached = service.publishesPorts === true || service.polledBy !== undefined;
  return isReached || isProtected(service) || whyStateful(service) !== undefined;
}

export function isJob(service: Service | undefined): boolean {
  return service !== undefined && !isServer(service) && (service.mode.endsWith("job") || !!whyOneShot(service));
}

/** How a resource sees a task: how much of it the task uses, and whether it takes all that it can get. */
export type Appetite = { resource: Contended; useOf(task: WaitTask): number; isGreedy(task: WaitTask): boolean };

/** The least that a service used at the earlier moments at which its victim ran there too. */
function habitOf({ node }: Moment, resource: Contended, service: string, victim: string): number {
  const uses = node.earlier.flatMap((moment) => (moment.has(victim) ? (moment.get(service)?.[resource] ?? 0) : []));
  return uses.length === 0 ? 0 : Math.min(...uses);
}

/** The service of a task that waits, and every other one on the node. */
export function partiesOf(moment: Moment, task: WaitTask, appetite: Appetite): { victim: Victim; rivals: Rival[] } {
  const { resource } = appetite;
  const uses = Array.from(moment.tasksOf, ([name, tasks]) => ({
    name,
    tasks,
    use: sum(tasks.map((each) => appetite.useOf(each))),
  }));
  const least = NEGLIGIBLE * sum(uses.map(({ use }) => use));
  const all = uses.map(({ name, tasks, use }): Rival => {
    if (use < least && name !== task.service) return { service: name, use, usual: 0, isBatch: false };
    const service = moment.services.get(name);
    const reserved = resource === "disk" ? 0 : tasks.length * (service?.reservations[resource] ?? 0);
    const answers = tasks.some(({ networkIn, networkOut }) => Math.min(networkIn, networkOut) >= LEAST_TRAFFIC);
    const isGreedy = tasks.some((each) => appetite.isGreedy(each));
    return {
      service: name,
      use,
      usual: Math.max(reserved, habitOf(moment, resource, name, task.service)),
      isBatch: isJob(service) || (isGreedy && !answers && !isServer(service)),
    };
  });
  const own = all.find(({ service }) => service === task.service)!;
  const victim = { ...own, isProtected: isProtected(moment.services.get(task.service)) };
  return { victim, rivals: all.filter((rival) => rival !== own) };
}
