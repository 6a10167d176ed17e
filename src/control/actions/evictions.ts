import { groupBy, indexBy, sum } from "../../base/collections.js";
import { nameList } from "../../base/text.js";
import type { CurableBlocker } from "../../cluster/blocker.js";
import { constraintChecker } from "../../cluster/constraints.js";
import { SLACK } from "../../cluster/eligibility.js";
import { type GenericResource, RESOURCES } from "../../cluster/snapshot.js";
import type { LiveNode, LiveService, LiveTask, SwarmState } from "../../cluster/swarm.js";
import { countsFinishedJobs, rejectsGenericResources } from "./engine-versions.js";
import { hasEnded, isWanted } from "./slots.js";

/**
 * Any write that leaves a node active, even of a label, has Swarm check the node's tasks again: see swarmkit's
 * `constraintenforcer` and `global.reconcileOneNode`. This predicts which of them it would stop.
 */

/** `taskId` is absent for a task that has yet to arrive. `service` is a name. */
export type Eviction = CurableBlocker & { taskId?: string; service: string };

type Guest = Pick<LiveTask, "reservations" | "genericResources"> & {
  id?: string;
  service: LiveService;
  /** A job's task that has done its work. If Swarm rejects it, the job runs again. */
  finished: boolean;
};
type Occupancy = { node: LiveNode; guests: Guest[]; engine: string };
type Finding = Omit<CurableBlocker, "code"> & { guests: Guest[] };

/** The rest of a snapshot's node, which no constraint asks about. */
const NO_LOAD = { outside: { cpu: 0, memory: 0 }, data: "estimated", failureRate: 0, price: 0 } as const;

function* failedConstraints({ node, guests }: Occupancy): Generator<Finding> {
  const constrained = guests.filter(({ service }) => service.constraints.length > 0);
  for (const [service, own] of groupBy(constrained, (guest) => guest.service)) {
    const unmet = constraintChecker(service.constraints)({ ...node, ...NO_LOAD });
    if (unmet !== undefined)
      yield {
        guests: own,
        reason: `the node fails the constraint ${unmet}`,
        remedy: `let the update of ${service.name} finish, or make the node meet that constraint`,
      };
  }
}

/** Swarm goes by task id and rejects what no longer fits. A new task's id is random, so any of them may be the one. */
function* excessReservations({ node, guests }: Occupancy): Generator<Finding> {
  for (const resource of RESOURCES) {
    const holders = guests.filter(({ reservations }) => reservations?.[resource]);
    if (sum(holders.map(({ reservations }) => reservations![resource])) <= node[resource] + SLACK) continue;
    const what = resource === "cpu" ? "CPU" : "memory";
    const jobs = [...new Set(holders.filter(({ finished }) => finished).map(({ service }) => service.name))];
    yield jobs.length > 0
      ? {
          guests: holders,
          reason: `Docker before 29.6 still counts the ${what} that finished tasks of ${nameList(jobs)} reserved there`,
          remedy: `remove the finished job ${nameList(jobs)}, or upgrade the managers`,
        }
      : { guests: holders, reason: `more ${what} is reserved than the node has`, remedy: "lower those reservations" };
  }
}

function* genericResources({ node, guests, engine }: Occupancy): Generator<Finding> {
  const holders = guests.filter((guest) => guest.genericResources);
  if (holders.length === 0) return;
  if (rejectsGenericResources(engine)) {
    const reason = "Docker before 23.0.2 then rejects a task that holds a generic resource";
    yield { guests: holders, reason, remedy: "upgrade the managers" };
    return;
  }
  const isSame = (a: GenericResource, b: GenericResource): boolean => a.kind === b.kind && a.name === b.name;
  const amountIn = (list: readonly GenericResource[], unit: GenericResource): number =>
    sum(list.filter((each) => isSame(each, unit)).map(({ amount }) => amount));
  // The scheduler gives an arriving task only what is free, and it names the units then.
  const placed = holders.filter(({ id }) => id !== undefined);
  const held = placed.flatMap((guest) => guest.genericResources!);
  for (const guest of placed) {
    const short = guest.genericResources!.find(
      (unit) => amountIn(held, unit) > amountIn(node.genericResources ?? [], unit),
    );
    if (short)
      yield {
        guests: [guest],
        reason: `its tasks have been given ${short.kind} that the node does not have`,
        remedy: `give the node its ${short.kind} back, and remove any finished job that reserved some`,
      };
  }
}

function* outdatedGlobalTasks({ guests }: Occupancy): Generator<Finding> {
  for (const guest of guests) {
    const { mode, name, updateState = "completed" } = guest.service;
    if (mode === "global" && !updateState.endsWith("completed"))
      yield {
        guests: [guest],
        reason: "Swarm then replaces the outdated tasks of a global service at once",
        remedy: `finish or roll back the update of ${name}`,
      };
  }
}

function evictionsIn(occupancy: Occupancy): Eviction[] {
  const evictions = new Map<Guest, Eviction>();
  for (const rule of [failedConstraints, excessReservations, genericResources, outdatedGlobalTasks])
    for (const { guests, reason, remedy } of rule(occupancy))
      for (const guest of guests)
        if (!evictions.has(guest))
          evictions.set(guest, { taskId: guest.id, service: guest.service.name, code: "bystander", reason, remedy });
  return [...evictions.values()];
}

type Survey = Map<string, { occupancy: Occupancy; evictions: Eviction[]; hasFinishedJobs: boolean }>;

/** Callers ask about every node and service of one state in turn. */
const surveys = new WeakMap<SwarmState, Survey>();

function surveyOf(state: SwarmState): Survey {
  const known = surveys.get(state);
  if (known) return known;
  // The enforcer runs on the leader.
  const engine = state.nodes.find((node) => node.manager?.leader)?.engineVersion ?? "";
  const services = indexBy(state.services, ({ id }) => id);
  const isCounted = (task: LiveTask): boolean =>
    task.desiredState === "complete"
      ? !hasEnded(task) || countsFinishedJobs(engine)
      : isWanted(task) && !hasEnded(task);
  const tasksOn = groupBy(state.tasks.filter(isCounted), (task) => task.nodeId);
  const survey: Survey = new Map();
  for (const node of state.nodes) {
    const guests = (tasksOn.get(node.id) ?? []).flatMap((task) => {
      const service = services.get(task.serviceId);
      const { id, reservations, genericResources: held } = task;
      return service ? { id, reservations, genericResources: held, service, finished: hasEnded(task) } : [];
    });
    const occupancy = { node, guests, engine };
    const hasFinishedJobs = guests.some(({ finished, reservations }) => finished && reservations);
    survey.set(node.id, { occupancy, evictions: evictionsIn(occupancy), hasFinishedJobs });
  }
  surveys.set(state, survey);
  return survey;
}

/**
 * The tasks that Swarm may stop, or run again, at a write that leaves the node active. It stops at least one of them.
 * With `arriving`, the node is judged with one more task of that service.
 */
export function evictionsByWrite(state: SwarmState, nodeId: string, arriving?: LiveService): Eviction[] {
  const found = surveyOf(state).get(nodeId);
  if (!found) return [];
  const { occupancy, evictions, hasFinishedJobs } = found;
  // Otherwise the scheduler's sums are the enforcer's, and it places no task that would not fit.
  if (!arriving || !(hasFinishedJobs || arriving.genericResources)) return evictions;
  const { reservations, genericResources: wanted } = arriving;
  const guest = { service: arriving, reservations, genericResources: wanted, finished: false };
  return evictionsIn({ ...occupancy, guests: [...occupancy.guests, guest] });
}

/** Whether every node can bear a write, also with one more task that holds no generic resource. */
export function bearsEveryWrite(state: SwarmState): boolean {
  return [...surveyOf(state).values()].every(
    ({ evictions, hasFinishedJobs }) => !hasFinishedJobs && evictions.length === 0,
  );
}

/** What such a write would do, as a clause such as "would stop tasks of billing, because …". Undefined if nothing. */
export function harmOfWrite(state: SwarmState, nodeId: string, arriving?: LiveService): CurableBlocker | undefined {
  const evictions = evictionsByWrite(state, nodeId, arriving);
  if (evictions.length === 0) return undefined;
  const { reason, remedy } = evictions[0]!;
  const names = new Set(evictions.filter((each) => each.reason === reason).map(({ service }) => service));
  return { code: "bystander", reason: `would stop tasks of ${nameList([...names])}, because ${reason}`, remedy };
}
