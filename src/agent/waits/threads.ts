import { readdirSync } from "node:fs";
import type { Cgroups } from "../cgroups.js";
import { readKernelFile } from "../kernel-files.js";

/** A container's threads and processes, as folders of /proc, and what the scheduler counts for each. */

/** A task with more is judged by these, which bounds the cost of a sample. */
const MOST_THREADS = 512;

/** `process` gives the container's /proc/PID, unless that is out of sight. */
export type Members = { cgroups: Cgroups; group: string; process: () => string | undefined };

function threadsIn(process: string): string[] {
  try {
    return readdirSync(`${process}/task`).map((thread) => `${process}/task/${thread}`);
  } catch {
    return [];
  }
}

/** For an agent in a container, which sees the node's /proc but not its process numbers. */
function descendants(first: string | undefined): { processes: string[]; threads: string[] } {
  const [processes, threads]: [string[], string[]] = [first === undefined ? [] : [first], []];
  for (const process of processes) {
    for (const thread of threadsIn(process).slice(0, MOST_THREADS - threads.length)) {
      threads.push(thread);
      for (const child of readKernelFile(`${thread}/children`)?.match(/\d+/g) ?? [])
        processes.push(process.replace(/\d+$/, child));
    }
    if (threads.length === MOST_THREADS) break;
  }
  return { processes: processes.slice(0, MOST_THREADS), threads };
}

/** A cgroup lists only the members of the reader's PID namespace, by their numbers there. */
function listed({ cgroups, group }: Members, file: string): string[] | undefined {
  return readKernelFile(cgroups.path("cpuacct", group, file))
    ?.match(/^[1-9]\d*$/gm)
    ?.slice(0, MOST_THREADS);
}

export function threadsOf(members: Members): string[] {
  const ids = listed(members, members.cgroups.source === "cgroup-v2" ? "cgroup.threads" : "tasks");
  // The `stat` of /proc/ID would add up every thread of the process.
  return ids?.map((id) => `/proc/${id}/task/${id}`) ?? descendants(members.process()).threads;
}

export function processesOf(members: Members): string[] {
  return listed(members, "cgroup.procs")?.map((id) => `/proc/${id}`) ?? descendants(members.process()).processes;
}

/** The seconds that each thread has run, and has waited for a CPU. */
export type ThreadTimes = Map<string, { ran: number; waited: number }>;

export function readThreadTimes(members: Members): ThreadTimes | undefined {
  const times: ThreadTimes = new Map();
  for (const thread of threadsOf(members)) {
    const [ran, waited] = readKernelFile(`${thread}/schedstat`)?.split(" ") ?? [];
    if (waited !== undefined) times.set(thread, { ran: Number(ran) / 1e9, waited: Number(waited) / 1e9 });
  }
  return times.size > 0 ? times : undefined;
}

/** Seconds a second: the waiting of all threads together, and the most that any one was running or ready to. */
export function waitingBetween(
  before: ThreadTimes,
  after: ThreadTimes,
  seconds: number,
): { waited: number; busiest: number } {
  let [waited, busiest] = [0, 0];
  for (const [thread, now] of after) {
    const then = before.get(thread) ?? { ran: 0, waited: 0 };
    const active = now.ran - then.ran + now.waited - then.waited;
    // It is older than the last list, which was cut short, or has the number of one that ended.
    if (now.waited < then.waited || (!before.has(thread) && active > seconds)) continue;
    waited += now.waited - then.waited;
    busiest = Math.max(busiest, active);
  }
  return { waited: waited / seconds, busiest: busiest / seconds };
}

/** Whether a thread is in uninterruptible sleep, as it is while it waits for a disk. Its name may hold brackets. */
export function isBlocked(thread: string): boolean {
  const stat = readKernelFile(`${thread}/stat`) ?? "";
  return stat[stat.lastIndexOf(")") + 2] === "D";
}
