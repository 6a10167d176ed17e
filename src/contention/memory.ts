import { sum } from "../base/collections.js";
import { blame } from "./blame.js";
import { isJob, type Moment, partiesOf } from "./parties.js";
import { type Diagnosis, isSlowed, type WaitTask } from "./slowdown.js";

/** Why a task waited for memory that had been taken from it to be read back. */

/** Waiting for this share of the time counts, however much the task computes beside it. */
const LONG_WAIT = 0.05;
/** Where waiting is only sampled, a thousand pages a second count too. From an SSD they take about as long. */
const MUCH_READ_BACK = 4 * 1024 ** 2;
/** With less of the node's memory in use, the task only reads more files than any cache would hold. */
const SHORT = 0.75;

export function lacksMemory(task: WaitTask): boolean {
  const wait = task.waits?.memory ?? 0;
  return wait >= LONG_WAIT || isSlowed(wait, task) || (task.waits?.readBack ?? 0) >= MUCH_READ_BACK;
}

export function diagnoseMemory(moment: Moment, task: WaitTask): Diagnosis | undefined {
  if (!lacksMemory(task)) return undefined;
  const { node, sample, services } = moment;
  const figures = { resource: "memory", waiting: task.waits!.memory, readBack: task.waits!.readBack } as const;
  const limit = task.limitsMet?.find(({ kind }) => kind === "memory");
  if (limit) return { ...figures, cause: "own-limit", by: [], limit, minor: isJob(services.get(task.service)) };
  const byTasks = sum(sample.tasks.map(({ memory }) => memory));
  const inUse = Math.max(byTasks, sample.node?.memory ?? 0);
  if (inUse < SHORT * node.host.memory) return undefined;
  const appetite = { resource: "memory", useOf: ({ memory }: WaitTask) => memory, isGreedy: () => false } as const;
  const { victim, rivals } = partiesOf(moment, task, appetite);
  const found = blame(victim, rivals, inUse - byTasks);
  // A service that has outgrown its node is worth a warning, unlike one that keeps the CPUs or a disk busy.
  return { ...figures, ...found, minor: victim.isBatch };
}
