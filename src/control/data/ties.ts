import { setTimeout as sleep } from "node:timers/promises";
import { printable } from "../../base/text.js";
import { HOUR } from "../../base/units.js";
import { constraintChecker } from "../../cluster/constraints.js";
import type { Mount } from "../../cluster/snapshot.js";
import { digest, markOf, ownerSpec, type ServiceSpec } from "../../cluster/specs.js";
import { isServing, type LiveNode, type LiveTask, type StoredService, type Swarm } from "../../cluster/swarm.js";
import { isTied, keptConstraint, replicasOf, type Tie, tied, tieOf, untied } from "../../cluster/tie.js";
import type { Context } from "../actions/action.js";
import { isConfined } from "../actions/drain/data.js";
import { survivesMissingPlacement } from "../actions/engine-versions.js";
import { mayBeStoredDifferently, mayHaveNewCredentials } from "../actions/move/trial.js";
import { hasEnded, isWanted } from "../actions/slots.js";
import { Writer } from "../actions/writer.js";
import { persist } from "../retry.js";
import { hostnameOf, reaches } from "./holdings.js";
import { changeDataRecord, type DataRecord, readDataRecord } from "./record.js";

/** The constraint that takes a service straight to its kept data, put in and taken out without a restart. */

/** A tie takes the place of the spec that `docker service rollback` returns to, so after a deploy it waits this long. */
export const ROLLBACK_TIME = HOUR;
/** Swarm's updater creates its tasks as soon as a write is committed. */
const TRIAL_TIME = 600;

export type Standing = { stored: StoredService; tasks: LiveTask[]; nodes: LiveNode[]; record: DataRecord };

export function readStanding(swarm: Swarm, serviceId: string): Promise<Standing | undefined> {
  return persist(async () => {
    const [stored, tasks, nodes, record] = await Promise.all([
      swarm.service(serviceId),
      swarm.tasks("service", serviceId),
      swarm.nodes(),
      readDataRecord(swarm),
    ]);
    return stored && { stored, tasks, nodes, record };
  });
}

export function homesOf(mounts: readonly Pick<Mount, "type" | "source">[], { kept }: DataRecord): string[] {
  return [...new Set(kept.flatMap(({ source, node }) => (mounts.some((mount) => reaches(mount, source)) ? node : [])))];
}

/** The node with the kept data that a spec mounts. */
export function homeOf(spec: ServiceSpec, record: DataRecord): string | undefined {
  const mounts = (spec.TaskTemplate.ContainerSpec?.Mounts ?? []) as { Type?: string; Source?: string }[];
  const homes = homesOf(
    mounts.map(({ Type = "volume", Source }) => ({ type: Type, source: Source })),
    record,
  );
  return homes.length === 1 && replicasOf(spec) !== undefined ? homes[0] : undefined;
}

export function replicasAllowed(name: string, { sharers }: DataRecord): number {
  return sharers.find(({ service }) => service === name)?.replicas ?? 1;
}

/** The limit keeps `docker service scale` from putting a second writer on the data. */
export function tieTo(home: string, spec: ServiceSpec, record: DataRecord): Tie {
  const hasOwnLimit = Boolean(ownerSpec(spec).TaskTemplate.Placement?.MaxReplicas);
  const perNode = hasOwnLimit ? undefined : replicasAllowed(spec.Name, record);
  return { nodes: [home], constraint: keptConstraint(home), perNode, kept: true };
}

export const admits = (constraints: readonly string[], node: LiveNode): boolean =>
  constraintChecker(constraints)(node) === undefined;

export function confines(constraints: string[], home: string, nodes: readonly LiveNode[]): boolean {
  return isConfined({ constraints }, [home], nodes);
}

/** Nothing for a service whose own constraints rule its data's node out, or already keep it there. */
export function wantedTie({ stored: { spec }, nodes, record }: Standing): Tie | undefined {
  const home = homeOf(spec, record);
  if (home === undefined) return undefined;
  const { Placement } = ownerSpec(spec).TaskTemplate;
  const [constraints, node] = [Placement?.Constraints ?? [], nodes.find(({ id }) => id === home)];
  if (node && (!admits(constraints, node) || confines(constraints, home, nodes))) return undefined;
  // Its next deploy would crash a manager, if it too has no placement while the task has one.
  if (!Placement && nodes.some((each) => each.manager && !survivesMissingPlacement(each.engineVersion)))
    return undefined;
  return tieTo(home, spec, record);
}

export function hasTie(spec: ServiceSpec, { constraint, perNode }: Tie): boolean {
  const mark = tieOf(spec);
  const isPlain = mark?.kept === true && !mark.trial && mark.stopped === undefined;
  return isPlain && isTied(spec) && mark.constraint === constraint && mark.perNode === perNode;
}

/** A drain's tie and a rollback in progress have their own keepers. */
export function isBusyElsewhere(spec: ServiceSpec): boolean {
  return markOf(spec) !== undefined || (tieOf(spec) !== undefined && !tieOf(spec)?.kept);
}

/** Whether a task that was told to stop still runs on the node. Swarm waits only for the last task of a slot. */
export function isStopping({ tasks, nodes }: Pick<Standing, "tasks" | "nodes">, home: string): boolean {
  return (
    nodes.some(({ id, state }) => id === home && state !== "down") &&
    tasks.some((task) => task.nodeId === home && !isWanted(task) && ["starting", "running"].includes(task.state))
  );
}

/** What a tie's upkeep would do now. `isUrgent` does not wait for the owner's time to roll back. */
export function tieWork(standing: Standing, isUrgent: boolean): "tie" | "untie" | undefined {
  const { stored, tasks, record } = standing;
  const { spec, previousSpec, updateState } = stored;
  if (isBusyElsewhere(spec)) return undefined;
  const [tie, mark] = [wantedTie(standing), tieOf(spec)];
  const wanted = tasks.filter((task) => isWanted(task) && !hasEnded(task));
  if (mark?.trial || mark?.stopped !== undefined) return tie ? "tie" : "untie";
  if (wanted.some(({ id }) => record.outdatedTasks.includes(id))) return undefined;
  if (tie && hasTie(spec, tie)) return undefined;
  const isUpdating = updateState === "updating" || updateState === "rollback_started";
  if (!tie) return mark && !(isUpdating && wanted.some(isServing)) ? "untie" : undefined;
  if (isStopping(standing, tie.nodes[0]!)) return undefined;
  if (isUrgent) return "tie";
  if (isUpdating || (updateState?.endsWith("paused") && !wanted.every(isServing))) return undefined;
  const hasWayBack = previousSpec ? digest(ownerSpec(previousSpec)) !== digest(ownerSpec(spec)) : Boolean(updateState);
  return hasWayBack && Date.now() - (stored.updatedAt ?? 0) < ROLLBACK_TIME ? undefined : "tie";
}

/**
 * Whether Swarm would restart the tasks for a change of placement, as it does after new registry credentials. The API
 * does not show that, so it is tried under a spec whose tasks can start nowhere. The caller must write another.
 */
async function wouldRestart({ swarm, lease }: Context, { stored, tasks, nodes }: Standing, tie: Tie): Promise<boolean> {
  const isSuspect =
    mayHaveNewCredentials(stored) ||
    nodes.some(({ manager, engineVersion }) => manager && mayBeStoredDifferently(stored.spec, engineVersion));
  if (!isSuspect || !tasks.some(isServing)) return false;
  await new Writer(swarm, lease).editService(stored.id, ({ spec }) => tied(spec, tie, { trial: true }));
  await sleep(TRIAL_TIME);
  await lease.renew();
  const now = await persist(() => swarm.tasks("service", stored.id));
  return now.some(({ id }) => !tasks.some((task) => task.id === id)) && now.some(isServing);
}

/** Twice, so that the spec to which Swarm rolls back is the same. */
export async function writeTie(writer: Writer, serviceId: string, tie: Tie | undefined): Promise<void> {
  await writer.editService(serviceId, ({ spec }) => (tie ? tied(spec, tie) : untied(spec)));
  await writer.editService(serviceId, ({ spec }) => spec);
}

/** Puts the placement back as the running tasks have it. Says whether they have survived that. */
async function takeBack(context: Context, { stored, tasks }: Standing): Promise<boolean> {
  const { swarm, lease } = context;
  const mark = tieOf(stored.spec);
  await writeTie(new Writer(swarm, lease), stored.id, mark && !mark.trial && isTied(stored.spec) ? mark : undefined);
  await sleep(TRIAL_TIME);
  const serving = tasks.filter(isServing).map(({ id }) => id);
  const [now, state] = await persist(() => Promise.all([swarm.tasks("service", stored.id), swarm.read()]));
  if (!now.some((task) => isServing(task) && serving.includes(task.id))) return false;
  const isCurrent = (id: string): boolean => state.tasks.some((task) => task.id === id && isWanted(task));
  await changeDataRecord(context, (record) => ({
    ...record,
    outdatedTasks: [...record.outdatedTasks.filter(isCurrent), ...serving],
  }));
  return true;
}

/** Gives a sentence if there was anything to do. */
export async function tendTie(context: Context, serviceId: string, isUrgent: boolean): Promise<string | undefined> {
  const { swarm, lease } = context;
  const standing = await readStanding(swarm, serviceId);
  const work = standing && tieWork(standing, isUrgent);
  if (!work) return undefined;
  const { spec } = standing.stored;
  const tie = wantedTie(standing);
  const either = tie ?? tieOf(spec)!;
  const [name, home] = [spec.Name, hostnameOf(standing, either.nodes[0]!)];
  if ((await wouldRestart(context, standing, either)) && (await takeBack(context, standing)))
    return printable(
      `${name} ${tie ? "gets its" : "keeps its"} constraint to ${home} ${tie ? "with" : "until"} its next task, since Swarm would restart it for the change.`,
    );
  await writeTie(new Writer(swarm, lease), serviceId, tie);
  return printable(tie ? `Tied ${name} to ${home}, where its data is.` : `Took out the tie of ${name} to ${home}.`);
}

export async function tendTies(context: Context, serviceIds: readonly string[], isUrgent: boolean): Promise<string[]> {
  const ended = await Promise.allSettled(serviceIds.map((id) => tendTie(context, id, isUrgent)));
  return ended.flatMap((each) => {
    if (each.status === "rejected") throw each.reason;
    return each.value ?? [];
  });
}
