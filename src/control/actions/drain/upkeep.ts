import { indexBy } from "../../../base/collections.js";
import { nameList, printable } from "../../../base/text.js";
import { constraintChecker } from "../../../cluster/constraints.js";
import type { Node } from "../../../cluster/snapshot.js";
import {
  isServing,
  type LiveService,
  type StoredService,
  type Swarm,
  type SwarmState,
} from "../../../cluster/swarm.js";
import { isTied, tieOf } from "../../../cluster/tie.js";
import { hostnameOf } from "../../data/holdings.js";
import { harmOfWrite } from "../evictions.js";
import type { Lease } from "../lease.js";
import { isWanted } from "../slots.js";
import { isUpdating } from "./tie-plan.js";
import { Tying } from "./tying.js";
import { dataLabel, mountKey, readWaits, type Wait } from "./waits.js";

/** Keeps each tie in place while its service waits, and takes it out afterwards, from Swarm's store alone. */

/** `tasks` are the service's own. `service` and `stored` are absent once it is removed. */
export type Standing = {
  wait: Wait;
  state: SwarmState;
  tasks: SwarmState["tasks"];
  service?: LiveService;
  stored?: StoredService;
};

/**
 * - `retie`: a deploy has dropped the tie.
 * - `renew`: a write has made Swarm stop trying to place the waiting task.
 * - `release`: the service is back on its data, so the tie can go unless that restarts it.
 * - `abandon`: the tie never took effect, or the owner has put the data elsewhere.
 * - `clean`: only labels on nodes and the record are left.
 */
export type Step = "retie" | "renew" | "release" | "abandon" | "clean";

function isOpen({ state }: Standing, nodeId: string): boolean {
  return state.nodes.some((node) => node.id === nodeId && node.availability === "active" && node.state === "ready");
}

/** Whether Swarm has given each awaited node a task since the drain, whatever has become of it. */
function hasBeenBack({ wait, tasks }: Standing): boolean {
  const awaited = Object.keys(wait.awaited);
  return awaited.every((id) => tasks.some(({ nodeId, createdAt }) => nodeId === id && createdAt > wait.since));
}

function isOnItsData(standing: Standing, { replicas = 0 }: LiveService): boolean {
  const { wait, tasks } = standing;
  const hasFinished = ({ state, createdAt }: (typeof tasks)[number]): boolean =>
    state === "complete" && createdAt > wait.since;
  const drained = standing.state.nodes.filter(({ availability }) => availability === "drain").map(({ id }) => id);
  const settled = tasks.filter(
    (task) => !drained.includes(task.nodeId ?? "") && (isServing(task) || hasFinished(task)),
  );
  const slotsOn = (ids: readonly string[]): number =>
    new Set(settled.filter(({ nodeId }) => ids.includes(nodeId ?? "")).map(({ slot }) => slot)).size;
  const isWhole = replicas > 0 && slotsOn(wait.nodes) >= replicas;
  const awaited = Object.entries(wait.awaited);
  if (awaited.length === 0) return isWhole;
  // It may have been scaled meanwhile: down, so that it is whole with fewer, or up, so that the tie keeps it short.
  return awaited.every(([id, count]) => isOpen(standing, id) && (isWhole || slotsOn([id]) >= count));
}

/** Whether the deploy that dropped the tie also mounts other storage, or rules out the nodes that were waited for. */
function hasMovedOn({ wait, state }: Standing, service: LiveService): boolean {
  if (wait.mounts.length > 0 && !service.mounts.some((mount) => wait.mounts.includes(mountKey(mount)))) return true;
  const homes = Object.keys(wait.awaited).length > 0 ? Object.keys(wait.awaited) : wait.nodes;
  const unmet = constraintChecker(service.constraints);
  return !state.nodes.some((node) => homes.includes(node.id) && unmet(node as unknown as Node) === undefined);
}

function labelled({ wait, state }: Standing): string[] {
  return state.nodes.filter(({ labels }) => dataLabel(wait.serviceId) in labels).map(({ id }) => id);
}

export function nextStep(standing: Standing): Step | undefined {
  const { wait, state, tasks, service, stored } = standing;
  const mark = tieOf(stored?.spec);
  const clean = (): Step | undefined => {
    const left = labelled(standing);
    return left.length === 0 || left.some((id) => !harmOfWrite(state, id)) ? "clean" : undefined;
  };
  if (!service || !stored) return clean();
  const isBack = isOnItsData(standing, service);
  if (mark?.trial)
    return isBack && !tasks.some(({ nodeId, createdAt }) => nodeId && createdAt > wait.since) ? "abandon" : "retie";
  // A write would resume a paused update, or take a running one's way back.
  const isBusy = isUpdating(stored.updateState);
  if (!isTied(stored.spec)) {
    // A deploy drops our label too, so a constraint that is missing beside it was removed on purpose.
    const isOver =
      mark !== undefined ||
      isBack ||
      hasMovedOn(standing, service) ||
      (Object.keys(wait.awaited).length > 0 && hasBeenBack(standing));
    if (!isOver) return "retie";
    if (!mark && !tieOf(stored.previousSpec)) return clean();
    return isBusy ? undefined : "abandon";
  }
  if (isBusy) return undefined;
  const wanted = tasks.filter(isWanted);
  if (isBack) return wanted.some(({ id }) => wait.outdated?.includes(id)) ? undefined : "release";
  return wanted.some(({ nodeId, createdAt }) => !nodeId && createdAt < service.updatedAt) ? "renew" : undefined;
}

/** A tie outlives its record if a user removes that, or rolls back to a spec that had it. */
function adopted(stored: StoredService | undefined): Wait[] {
  const mark = tieOf(stored?.spec);
  if (!stored || !mark || !isTied(stored.spec)) return [];
  const { nodes, constraint, perNode } = mark;
  const awaited = Object.fromEntries(nodes.map((id) => [id, 1]));
  return [{ serviceId: stored.id, nodes, constraint, perNode, awaited, since: Number.MAX_SAFE_INTEGER, mounts: [] }];
}

export async function readStandings(swarm: Swarm, state: SwarmState): Promise<Standing[]> {
  const waits = await readWaits(swarm);
  for (const { id, tiedTo } of state.services)
    if (tiedTo && !waits.some(({ serviceId }) => serviceId === id)) waits.push(...adopted(await swarm.service(id)));
  const services = indexBy(state.services, ({ id }) => id);
  return Promise.all(
    waits.map(async (wait) => ({
      wait,
      state,
      tasks: state.tasks.filter(({ serviceId }) => serviceId === wait.serviceId),
      service: services.get(wait.serviceId),
      stored: await swarm.service(wait.serviceId),
    })),
  );
}

/** Whether `tendTies` has work, so that an idle round need not take the lease. */
export async function tiesNeedWork(swarm: Swarm, state: SwarmState): Promise<boolean> {
  return (await readStandings(swarm, state)).some((standing) => nextStep(standing) !== undefined);
}

export function hostnamesOf(state: SwarmState, ids: readonly string[]): string {
  return nameList(ids.map((id) => hostnameOf(state, id)));
}

/** The record stays while a node's label cannot be taken off safely. */
async function cleanUp(tying: Tying, standing: Standing): Promise<void> {
  const left = labelled(standing);
  const safe = left.filter((id) => !harmOfWrite(standing.state, id));
  for (const id of safe) await tying.unlabelNode(id);
  if (safe.length === left.length) await tying.forget();
}

export async function takeStep(swarm: Swarm, lease: Lease, standing: Standing, step: Step): Promise<string> {
  const { wait, state, tasks, service, stored } = standing;
  const tying = new Tying(swarm, lease, wait);
  const homes = hostnamesOf(state, wait.nodes);
  if (step === "clean" || !service) {
    await cleanUp(tying, standing);
    return `Removed what was left of the tie of ${service?.name ?? "a removed service"} to ${homes}.`;
  }
  await tying.noteDeploy(service);
  if (step === "renew") {
    await tying.tie();
    return `Renewed the waiting task of ${service.name}, which Swarm had stopped trying to place.`;
  }
  if (step === "retie") {
    if (!(await tying.labelNodes()))
      return `${service.name} cannot be tied to ${homes} again: labelling those nodes would stop tasks.`;
    await (tieOf(stored?.spec)?.trial ? tying.tie() : tying.tieBothSpecs());
    const strays = tasks.filter((task) => isWanted(task) && task.nodeId && !wait.nodes.includes(task.nodeId));
    const elsewhere = hostnamesOf(state, [...new Set(strays.map(({ nodeId }) => nodeId!))]);
    const strayed = ` Swarm had put it on ${elsewhere}, without its data. Anything that it wrote stays in the volume there.`;
    return `Tied ${service.name} to ${homes} again, where its data is.${strays.length > 0 ? strayed : ""}`;
  }
  const older = tasks.filter((task) => isWanted(task) && task.createdAt < service.updatedAt);
  const hasRestarted = tasks.some(({ createdAt }) => createdAt > wait.since);
  if (step === "release" && hasRestarted && older.length > 0 && (await tying.wouldRestart())) {
    await tying.tie();
    await tying.save({ outdated: older.map(({ id }) => id) });
    return `${service.name} stays tied to ${homes} until its tasks are replaced: Swarm would restart them if the tie were taken out.`;
  }
  await tying.untie();
  await cleanUp(tying, standing);
  return `Took out the tie of ${service.name} to ${homes}.`;
}

/** A sentence for each service that is still tied. */
export async function describeWaits(swarm: Swarm, state: SwarmState): Promise<string[]> {
  return (await readStandings(swarm, state)).flatMap(({ wait, service }) =>
    service?.tiedTo
      ? printable(`${service.name} stays tied to ${hostnamesOf(state, wait.nodes)}, where its data is.`)
      : [],
  );
}

/** Gives what was done, a sentence each. */
export async function tendTies(swarm: Swarm, lease: Lease, state: SwarmState): Promise<string[]> {
  const actions: string[] = [];
  for (const standing of await readStandings(swarm, state)) {
    const step = nextStep(standing);
    if (step) actions.push(printable(await takeStep(swarm, lease, standing, step)));
  }
  return actions;
}
