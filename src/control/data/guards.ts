import { z } from "zod";
import { nameList, plural, printable } from "../../base/text.js";
import { MINUTE } from "../../base/units.js";
import type { LiveNode } from "../../cluster/swarm.js";
import { type Guarded, isPath } from "../../protocol/job.js";
import type { Context } from "../actions/action.js";
import { persist } from "../retry.js";
import { JobError, type Jobs, onEach, runsJobs } from "./jobs.js";
import { changeDataRecord, type Chore, type DataRecord, type Kept, readDataRecord } from "./record.js";

/** Brings each node in line with the record: a guard for all that is kept elsewhere, and none for what is released. */

const names = z.array(z.string());
const guardedSchema: z.ZodType<Guarded> = z.object({ unguarded: names, setAside: names, restored: names });
const RETRY_AFTER = MINUTE;

/** An older copy that its owner has agreed to have set aside. */
export const olderCopySchema = z.object({ node: z.string(), source: z.string() });
export type OlderCopy = z.infer<typeof olderCopySchema>;

const isDue = (failedAt: number | undefined): boolean =>
  failedAt === undefined || Math.abs(Date.now() - failedAt) > RETRY_AFTER;

export function isGuarded(record: DataRecord, { source, since }: Kept, nodeId: string): boolean {
  const node = record.nodes.find(({ id }) => id === nodeId);
  return node !== undefined && node.revision >= since && !node.unguarded.includes(source);
}

export function nodesBehind(record: DataRecord, nodes: readonly LiveNode[], { retry = false } = {}): LiveNode[] {
  if (record.kept.length + record.releasing.length === 0) return [];
  return nodes.filter(runsJobs).filter((node) => {
    const known = record.nodes.find(({ id }) => id === node.id);
    if (!known) return true;
    return known.fault === undefined ? known.revision < record.revision : retry || isDue(known.at);
  });
}

export function choresDue(record: DataRecord, nodes: readonly LiveNode[], { retry = false } = {}): Chore[] {
  return record.chores.filter(({ node: id, failedAt }) => {
    const node = nodes.find((each) => each.id === id);
    return !node || (runsJobs(node) && (retry || isDue(failedAt)));
  });
}

/** Gives a sentence for each that was done. A node that has left the swarm takes its chores along. */
export async function doChores(context: Context, jobs: Jobs, options?: { retry: boolean }): Promise<string[]> {
  const { swarm, signal } = context;
  const [record, nodes] = await persist(() => Promise.all([readDataRecord(swarm), swarm.nodes()]));
  const due = choresDue(record, nodes, options);
  if (due.length === 0) return [];
  const hosts = nodes.filter(({ id }) => due.some(({ node }) => node === id));
  const answers = await onEach(hosts, async (host) => {
    for (const { node, failedAt: _failedAt, ...order } of due)
      if (node === host.id) await jobs.run(host, order, { signal });
  });
  await changeDataRecord(context, (now) => ({
    ...now,
    chores: now.chores.flatMap((chore) => {
      if (!due.some(({ id, node }) => id === chore.id && node === chore.node)) return chore;
      return answers.get(chore.node) instanceof JobError ? { ...chore, failedAt: Date.now() } : [];
    }),
  }));
  return hosts.map(({ id, hostname }) => {
    const answer = answers.get(id);
    return answer instanceof JobError
      ? `What a move left could not be tidied: ${answer.message}.`
      : printable(`Tidied what a move had left on ${hostname}.`);
  });
}

function sentencesOf({ hostname }: LiveNode, answer: Guarded | JobError): string[] {
  if (answer instanceof JobError) return [`The guards are not up to date: ${answer.message}.`];
  const { setAside, restored } = answer;
  return [
    ...(setAside.length > 0 ? [`Set aside the older copy of ${nameList(setAside)} on ${hostname}.`] : []),
    ...(restored.length > 0 ? [`Put the older copy of ${nameList(restored)} back on ${hostname}.`] : []),
  ];
}

type Laying = { everywhere?: boolean; retry?: boolean; olderCopies?: readonly OlderCopy[] };

/** Gives what is worth telling, a sentence each. A node that fails is tried again later, and stops nothing. */
export async function syncGuards(context: Context, jobs: Jobs, laying: Laying = {}): Promise<string[]> {
  const { swarm, signal } = context;
  const [record, nodes] = await persist(() => Promise.all([readDataRecord(swarm), swarm.nodes()]));
  // A chore may yet rename a volume that a guard would replace.
  const due = (laying.everywhere ? nodes.filter(runsJobs) : nodesBehind(record, nodes, laying)).filter(
    ({ id }) => !record.chores.some(({ node }) => node === id),
  );
  if (due.length === 0) return [];
  const answers = await onEach(due, (node) => {
    const guard = record.kept.flatMap(({ source, node: home }) => (home === node.id || isPath(source) ? [] : source));
    const setAside = (laying.olderCopies ?? []).flatMap((copy) => (copy.node === node.id ? copy.source : []));
    const release = record.releasing.filter((source) => !isPath(source));
    if (guard.length + release.length === 0) return Promise.resolve({ unguarded: [], setAside: [], restored: [] });
    return jobs.ask(node, { do: "guard", guard, setAside, release }, guardedSchema, { signal });
  });
  await changeDataRecord(context, (now) => {
    const entries = nodes.flatMap(({ id }) => {
      const [known, answer, at] = [now.nodes.find((each) => each.id === id), answers.get(id), Date.now()];
      if (!answer) return known ?? [];
      return answer instanceof JobError
        ? { id, revision: 0, unguarded: [], ...known, at, fault: answer.message }
        : { id, revision: record.revision, unguarded: answer.unguarded, at };
    });
    // A node on which no job ever ran has no guards to lose.
    const isReleased = entries.every(({ revision }) => revision === 0 || revision >= now.revision);
    return { ...now, nodes: entries, releasing: isReleased ? [] : now.releasing };
  });
  const done = due.filter(({ id }) => !(answers.get(id) instanceof JobError));
  const where = done.length > 5 ? plural(done.length, "node") : nameList(done.map(({ hostname }) => hostname));
  return [
    ...(done.length > 0 ? [`${record.kept.length > 0 ? "Updated" : "Removed"} the guards on ${where}.`] : []),
    ...due.flatMap((node) => sentencesOf(node, answers.get(node.id)!)),
  ].map(printable);
}
