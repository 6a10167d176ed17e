import { readdirSync } from "node:fs";
import type { Cgroups } from "./cgroups.js";
import { readKernelFile } from "./kernel-files.js";

/** A task with more threads is judged by these, which bounds the cost of a sample. */
const MOST_THREADS = 512;

/** Seconds spent waiting for a CPU, by whatever has a counter: the whole group, or each of its threads. */
export type Waits = Map<string, number>;

/** Cgroup v2 counts the time in which any of a group's threads was runnable and not running. */
export function groupWaits(cgroups: Cgroups, group: string): Waits | undefined {
  if (cgroups.source !== "cgroup-v2") return undefined;
  const microseconds = /^some .*total=(\d+)/.exec(readKernelFile(cgroups.path("", group, "cpu.pressure")) ?? "")?.[1];
  return microseconds === undefined ? undefined : new Map([[group, Number(microseconds) / 1e6]]);
}

function threadFolders(cgroups: Cgroups, group: string, process: string | undefined): string[] {
  const members = cgroups.path("cpuacct", group, cgroups.source === "cgroup-v2" ? "cgroup.threads" : "tasks");
  // The list holds only threads of the reader's PID namespace, by their numbers there.
  const visible = readKernelFile(members)?.match(/^[1-9]\d*$/gm);
  if (visible) return visible.map((thread) => `/proc/${thread}`);
  try {
    return process === undefined ? [] : readdirSync(`${process}/task`).map((thread) => `${process}/task/${thread}`);
  } catch {
    return [];
  }
}

/** The scheduler's own count, which costs a read for each thread. `process` is the container's /proc/PID. */
export function threadWaits(cgroups: Cgroups, group: string, process: string | undefined): Waits | undefined {
  const waits: Waits = new Map();
  for (const folder of threadFolders(cgroups, group, process).slice(0, MOST_THREADS)) {
    const nanoseconds = readKernelFile(`${folder}/schedstat`)?.split(" ")[1];
    if (nanoseconds !== undefined) waits.set(folder, Number(nanoseconds) / 1e9);
  }
  return waits.size > 0 ? waits : undefined;
}

/** The share of `seconds` spent waiting. Threads that waited at the same time count twice, so it is capped at 1. */
export function waitingShare(before: Waits, after: Waits, seconds: number): number {
  let waited = 0;
  for (const [counter, total] of after) waited += Math.max(0, total - (before.get(counter) ?? total));
  return Math.min(1, waited / seconds);
}
