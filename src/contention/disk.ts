import { sum } from "../base/collections.js";
import type { BusyDisk, LimitMet } from "../protocol/report.js";
import { blame } from "./blame.js";
import { isServer, type Moment, partiesOf } from "./parties.js";
import type { Diagnosis, WaitTask } from "./slowdown.js";

/** Why a task waited for a disk. */

/** The share of the time for which a task must wait. */
const SLOWED = 0.1;
/** A task that waits this much, and has this share of the disk's load, takes all that it can get. */
const GREEDY = { waiting: 0.7, share: 0.15 };
/** A disk is full if it is this busy, or has this many requests under way on average, as it has with work in bursts. */
const FULL = { busy: 0.7, queue: 2 };
/** It then holds a task up if this many requests are those of others, and one takes this many milliseconds. */
const CONGESTED = { queue: 0.5, latency: 0.5 };
/** A small request costs a disk about as much as moving this many bytes. */
const REQUEST_BYTES = 32 * 1024;
/** The file system's journal is written for tasks and counted for none, at up to this many times their own bytes. */
const JOURNAL = 10;
const LEAST_OUTSIDE = 2 * 1024 ** 2;

const rateMet = ({ limitsMet }: WaitTask): LimitMet | undefined =>
  limitsMet?.find(({ kind }) => /-(bps|iops)$/.test(kind));

export const lacksDisk = (task: WaitTask): boolean =>
  rateMet(task) !== undefined || ((task.waits?.disk ?? 0) >= SLOWED && task.disks !== undefined);

function diagnoseOn(disk: BusyDisk, moment: Moment, task: WaitTask, waiting: number): Diagnosis | undefined {
  const useOn = (each: WaitTask): { bytes: number; operations?: number } =>
    each.disks?.find(({ name }) => name === disk.name) ?? { bytes: 0, operations: 0 };
  const { tasks } = moment.sample;
  const bytesOf = (service: string): number =>
    sum(tasks.flatMap((each) => (each.service === service ? useOn(each).bytes : [])));
  const hasRequests = tasks.every((each) => useOn(each).operations !== undefined);
  const loadOf = (each: WaitTask): number =>
    useOn(each).bytes + (hasRequests ? useOn(each).operations! * REQUEST_BYTES : 0);
  const unowned = disk.bytes - sum(tasks.map((each) => useOn(each).bytes)) - JOURNAL * bytesOf(task.service);
  const outside = unowned >= LEAST_OUTSIDE ? unowned : 0;
  const all = outside + sum(tasks.map(loadOf));
  const { victim, rivals } = partiesOf(moment, task, {
    resource: "disk",
    useOf: loadOf,
    isGreedy: (each) => (each.waits?.disk ?? 0) >= GREEDY.waiting && loadOf(each) >= GREEDY.share * all,
  });
  const found = blame(victim, rivals, outside);
  const hasQueue = disk.queue - waiting >= CONGESTED.queue && disk.latency >= CONGESTED.latency;
  const isFull = disk.busy >= FULL.busy || disk.queue >= FULL.queue;
  if (!isFull || (found.cause !== "own-load" && !hasQueue)) return undefined;
  return {
    resource: "disk",
    ...found,
    by: found.by.map((user) => ({ ...user, use: bytesOf(user.service) })),
    largest: found.largest?.map((user) => ({ ...user, use: bytesOf(user.service) })),
    load: found.load && { ...found.load, use: found.cause === "outside" ? outside : bytesOf(task.service) },
    waiting,
    disk: { name: disk.name, latency: disk.latency },
  };
}

export function diagnoseDisk(moment: Moment, task: WaitTask): Diagnosis | undefined {
  if (!lacksDisk(task)) return undefined;
  const [limit, waiting] = [rateMet(task), task.waits?.disk];
  const minor = !isServer(moment.services.get(task.service));
  if (limit) return { resource: "disk", cause: "own-limit", by: [], limit, waiting, minor };
  // Under LVM or RAID, a task has a volume of its own on a disk that it shares.
  const found = (moment.sample.busy?.disks ?? [])
    .filter((disk) => task.disks!.some(({ name }) => name === disk.name))
    .sort((a, b) => b.latency - a.latency)
    .flatMap((disk) => diagnoseOn(disk, moment, task, waiting!) ?? []);
  return found.find(({ cause }) => cause !== "own-load") ?? found[0];
}
