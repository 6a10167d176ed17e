import { UserError } from "../base/errors.js";
import { nameList } from "../base/text.js";
import { NODE_LABELS, SERVICE_LABELS } from "../cluster/labels.js";
import { isServing, type StoredRecord, type Swarm, type SwarmState } from "../cluster/swarm.js";
import type { Context } from "./actions/action.js";
import { dataRelease } from "./actions/data-release/action.js";
import { WAIT_PREFIX } from "./actions/drain/waits.js";
import type { NodeWord } from "./limits/overview.js";
import type { Requests } from "./limits/requests.js";
import { withLease } from "./actions/lease.js";
import { readLedger } from "./actions/ledger.js";
import { needsRecovery } from "./actions/move/leftovers.js";
import { recover } from "./actions/recover.js";
import { runAction } from "./actions/runner.js";
import { readDataRecord } from "./data/record.js";
import { resumeReturnedNodes } from "./data/returning.js";
import { whyStillMarked } from "./actions/writer.js";

const LEASE = "swarmopt-lease";
const USERS_LABELS = new Set([...SERVICE_LABELS, ...NODE_LABELS].map((name) => `swarmopt.${name}`));

/** The name alone proves nothing: a user may well keep the settings in a config named `swarmopt-config`. */
function isOurs({ name, labels }: StoredRecord): boolean {
  return "swarmopt.state" in labels || /^swarmopt-previous-[0-9a-z]+-[0-9a-f]{16}$/.test(name);
}

/** The configs that swarmopt made, with the lease last, since it guards the removal of the others. */
export async function ourRecords(swarm: Swarm): Promise<StoredRecord[]> {
  const records = (await swarm.records("swarmopt-")).filter(isOurs);
  return records.sort((a, b) => Number(a.name === LEASE) - Number(b.name === LEASE) || (a.name < b.name ? -1 : 1));
}

/** The record of a tie goes only with the tie. */
export async function removableRecords(swarm: Swarm): Promise<StoredRecord[]> {
  return (await ourRecords(swarm)).filter(({ name }) => !name.startsWith(WAIT_PREFIX));
}

export type UsersLabels = { kind: "service" | "node"; name: string; labels: string[] };

/** The `swarmopt.*` labels that swarmopt only reads. */
export function usersLabels({ services, nodes }: SwarmState): UsersLabels[] {
  const among = (labels: object): string[] =>
    Object.keys(labels).filter((key) => USERS_LABELS.has(key.trim().toLowerCase()));
  return [
    ...services.map(({ name, labels, specLabels = labels }) => ({
      kind: "service" as const,
      name,
      labels: among(specLabels),
    })),
    ...nodes.map(({ hostname, labels }) => ({ kind: "node" as const, name: hostname, labels: among(labels) })),
  ].filter(({ labels }) => labels.length > 0);
}

/** Hostnames. A `limited` node last said that it holds a limit; a `silent` one may hold some, and has not said. */
export type LimitsLeft = { limited: string[]; silent: string[] };

/** `since` is when the reset began. An earlier word counts only if its sender already knew of that very reset. */
export function limitsLeft(
  { nodes, tasks }: SwarmState,
  { requests, revision }: Requests,
  words: ReadonlyMap<string, NodeWord>,
  since: number,
): LimitsLeft {
  const serving = tasks.filter(isServing);
  const running = new Set(serving.map(({ id }) => id));
  const asking = new Set(requests.map(({ service }) => service.id));
  const hosts = new Set(serving.filter(({ serviceId }) => asking.has(serviceId)).map(({ nodeId }) => nodeId));
  const left: LimitsLeft = { limited: [], silent: [] };
  for (const { id, hostname } of nodes) {
    const word = words.get(id);
    const isCurrent = word && (word.reportedAt >= since || (word.limits?.revision ?? -1) >= revision);
    const limits = [...(word?.limits?.statuses ?? []), ...(word?.limits?.loop?.holds ?? [])];
    if (limits.some(({ taskId }) => running.has(taskId))) left.limited.push(hostname);
    else if (hosts.has(id) && !isCurrent) left.silent.push(hostname);
  }
  return left;
}

export async function hasOpenMove(swarm: Swarm, state: SwarmState): Promise<boolean> {
  return needsRecovery(state, await readLedger(swarm));
}

/** Guards outlive everything else, so the record of them goes only when the last of them has. */
async function releaseAllData(context: Context): Promise<string[]> {
  const { kept, releasing, image } = await readDataRecord(context.swarm);
  const sources = [...kept.map(({ source }) => source), ...releasing];
  const copies =
    image === undefined ? [] : ["Any old copies of data stay, in the folder swarmopt of Docker's root on their nodes."];
  if (sources.length === 0) return copies;
  const { ok, message, actions = [] } = await runAction(context, dataRelease, { service: nameList(sources), sources });
  if (!ok) throw new UserError(`${message} Then run this again.`);
  return [...actions, message, ...copies];
}

/**
 * Ends any interrupted move, and then removes every config of ours. A service that still waits for a drained node keeps
 * its tie and the record of it. Gives what was done, a sentence each.
 */
export async function removeTraces(swarm: Swarm, timeoutMs: number): Promise<string[]> {
  const found = new Set((await ourRecords(swarm)).map(({ name }) => name));
  const before = await swarm.read();
  if (found.size === 0 && !before.services.some(({ tiedTo }) => tiedTo) && !(await hasOpenMove(swarm, before)))
    return [];
  return withLease(swarm, "uninstall", async (lease) => {
    const context = { swarm, lease, timeoutMs, isAsked: true };
    const { actions } = await recover(context);
    actions.push(...(await releaseAllData(context)), ...(await resumeReturnedNodes(swarm)));
    const state = await swarm.read();
    const [marked] = whyStillMarked(state);
    if (marked !== undefined) throw new UserError(marked);
    if (await hasOpenMove(swarm, state))
      throw new UserError(
        "A service that is being deployed could still roll back to a move. Try again when it is done.",
      );
    for (const record of await removableRecords(swarm)) {
      await lease.renew();
      await swarm.removeRecord(record);
      if (found.has(record.name)) actions.push(`Removed the config ${record.name}.`);
    }
    return actions;
  });
}
