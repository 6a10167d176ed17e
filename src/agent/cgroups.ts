import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { BlockDevices, type Transfer } from "./block-devices.js";
import type { Counters } from "./counters.js";
import { countCpus, field, leadingNumber, readKernelFile } from "./kernel-files.js";
import { type MemoryReading, memoryOfVersion1, memoryOfVersion2 } from "./memory-reading.js";

export type GroupCounters = Omit<Counters, "at" | "networkIn" | "networkOut">;

/** Cores and bytes; Infinity where there is no limit. */
export type Limits = { cpu: number; memory: number };

/** A mounted cgroup hierarchy. A group is a path below its root, and "" is the root. */
export type Cgroups = {
  source: "cgroup-v1" | "cgroup-v2";
  /** A folder whose subfolders are the groups. */
  tree: string;
  /** Whether the root is itself a group of some larger machine, as in an LXC container. */
  nested: boolean;
  /** Undefined if the group is gone or lacks memory accounting. */
  memory(group: string): MemoryReading | undefined;
  /** Undefined if the group is gone or lacks CPU or memory accounting. `memory` is a reading that was just taken. */
  read(group: string, memory?: MemoryReading): GroupCounters | undefined;
  limits(group: string): Limits;
  /** The cores and the bytes that are set on the group itself, whatever those above it have. Infinity for none. */
  quota(group: string): number;
  ownMemoryLimit(group: string): number;
  /** For a file that is read at every sample, and so is worth keeping open. */
  file(controller: string, group: string, name: string): string | undefined;
  /** Where one of a group's files is. Version 2 has one tree for every controller. */
  path(controller: string, group: string, name: string): string;
};

function throttling(cpuStat: string | undefined): Pick<Counters, "periods" | "throttledPeriods"> {
  return { periods: field(cpuStat, "nr_periods") ?? 0, throttledPeriods: field(cpuStat, "nr_throttled") ?? 0 };
}

/** `pattern` captures a device's number, and then its bytes. */
function transfers(text: string | undefined, pattern: RegExp): Transfer[] {
  // Many tasks never touch a disk.
  if (!text?.includes(":")) return [];
  return Array.from(text.matchAll(pattern), ([, device, bytes]) => ({ device: device!, bytes: Number(bytes) }));
}

const cores = (quota?: number, period?: number): number => (quota && period ? quota / period : Infinity);

/** Some ARM machines have pages of 16 or 64 KiB. */
function readPageBytes(): number {
  return 1024 * (field(readKernelFile("/proc/self/smaps", 1), "KernelPageSize:") ?? 4);
}

type ReadFile = (path: string) => string | undefined;

function version2(root: string, devices: BlockDevices, readFile: ReadFile): Cgroups {
  const file = (group: string, name: string): string | undefined => readFile(`${root}/${group}/${name}`);
  const pageBytes = readPageBytes();
  const readMemory: Cgroups["memory"] = (group) => {
    // The mark is read first, so that all the cache in it is also in the statistics.
    const [mark, stat] = [leadingNumber(file(group, "memory.peak")), file(group, "memory.stat")];
    const swap = leadingNumber(file(group, "memory.swap.current")) ?? 0;
    return memoryOfVersion2({ mark, stat, usage: leadingNumber(file(group, "memory.current")), pageBytes }, swap);
  };
  const quota = (group: string): number => cores(...(file(group, "cpu.max") ?? "").split(" ").map(leadingNumber));
  const memoryMax = (group: string): number => leadingNumber(file(group, "memory.max")) || Infinity;
  return {
    source: "cgroup-v2",
    tree: root,
    // The machine's true root is the one group without this file.
    nested: existsSync(`${root}/cgroup.type`),
    path: (_controller, group, name) => `${root}/${group}/${name}`,
    memory: readMemory,
    read(group, reading = readMemory(group)) {
      const cpuStat = file(group, "cpu.stat");
      const microseconds = field(cpuStat, "usage_usec");
      if (microseconds === undefined || !reading) return undefined;
      const io = file(group, "io.stat");
      return {
        cpuSeconds: microseconds / 1e6,
        ...throttling(cpuStat),
        memory: reading.workingSet,
        diskRead: devices.total(transfers(io, /(\d+:\d+) rbytes=(\d+)/g)),
        diskWrite: devices.total(transfers(io, /(\d+:\d+) rbytes=\d+ wbytes=(\d+)/g)),
      };
    },
    limits: (group) => ({
      cpu: Math.min(quota(group), countCpus(file(group, "cpuset.cpus.effective")) ?? Infinity),
      memory: memoryMax(group),
    }),
    quota,
    ownMemoryLimit: (group) => Math.min(memoryMax(group), leadingNumber(file(group, "memory.high")) || Infinity),
    file: (_controller, group, name) => file(group, name),
  };
}

/** Version 1 writes "no limit" as a number near 2⁶³. */
const V1_UNLIMITED = 2 ** 62;

function version1(root: string, devices: BlockDevices, readFile: ReadFile): Cgroups | undefined {
  const mount = (...names: string[]): string | undefined => names.map((name) => `${root}/${name}`).find(existsSync);
  const joint = ["cpu,cpuacct", "cpuacct,cpu"];
  const [cpu, cpuacct, memory] = [mount("cpu", ...joint), mount("cpuacct", ...joint), mount("memory")];
  const [blkio, cpuset] = [mount("blkio"), mount("cpuset")];
  if (cpuacct === undefined || memory === undefined) return undefined;
  const file = (controller: string | undefined, group: string, name: string): string | undefined =>
    controller === undefined ? undefined : readFile(`${controller}/${group}/${name}`);
  const pageBytes = readPageBytes();
  const allHuge = readKernelFile("/sys/kernel/mm/transparent_hugepage/enabled")?.includes("[always]") ?? false;
  const readMemory: Cgroups["memory"] = (group) => {
    const mark = leadingNumber(file(memory, group, "memory.max_usage_in_bytes"));
    const stat = file(memory, group, "memory.stat");
    const usage = leadingNumber(file(memory, group, "memory.usage_in_bytes"));
    return memoryOfVersion1({ mark, stat, usage, pageBytes }, allHuge);
  };
  const path: Cgroups["path"] = (controller, group, name) =>
    `${{ cpu, cpuacct }[controller] ?? `${root}/${controller}`}/${group}/${name}`;
  const quota = (group: string): number =>
    cores(leadingNumber(file(cpu, group, "cpu.cfs_quota_us")), leadingNumber(file(cpu, group, "cpu.cfs_period_us")));
  const finite = (bytes: number | undefined): number => (bytes && bytes < V1_UNLIMITED ? bytes : Infinity);
  return {
    source: "cgroup-v1",
    tree: memory,
    // Only the machine's true root has this file.
    nested: !existsSync(`${cpuacct}/release_agent`),
    path,
    memory: readMemory,
    read(group, reading = readMemory(group)) {
      const nanoseconds = leadingNumber(file(cpuacct, group, "cpuacct.usage"));
      if (nanoseconds === undefined || !reading) return undefined;
      const io =
        file(blkio, group, "blkio.throttle.io_service_bytes_recursive") ??
        file(blkio, group, "blkio.throttle.io_service_bytes");
      return {
        cpuSeconds: nanoseconds / 1e9,
        ...throttling(file(cpu, group, "cpu.stat")),
        memory: reading.workingSet,
        diskRead: devices.total(transfers(io, /(\d+:\d+) Read (\d+)/g)),
        diskWrite: devices.total(transfers(io, /(\d+:\d+) Write (\d+)/g)),
      };
    },
    limits(group) {
      const bytes =
        field(file(memory, group, "memory.stat"), "hierarchical_memory_limit") ??
        leadingNumber(file(memory, group, "memory.limit_in_bytes"));
      return {
        cpu: Math.min(quota(group), countCpus(file(cpuset, group, "cpuset.cpus")) ?? Infinity),
        memory: finite(bytes),
      };
    },
    quota,
    ownMemoryLimit: (group) => finite(leadingNumber(file(memory, group, "memory.limit_in_bytes"))),
    file: (controller, group, name) => readFile(path(controller, group, name)),
  };
}

/** The hierarchy mounted at `root`, if any. A hybrid machine keeps its controllers in version 1. */
export function openCgroups(
  root: string,
  devices = new BlockDevices(join(root, "../..")),
  readFile: ReadFile = readKernelFile,
): Cgroups | undefined {
  return existsSync(`${root}/cgroup.controllers`)
    ? version2(root, devices, readFile)
    : version1(root, devices, readFile);
}

export const USUAL_PARENTS = ["system.slice", "docker"];

/** Where the cgroupfs and the systemd driver put a container unless told otherwise. */
export function usualGroup(cgroups: Cgroups, containerId: string): string | undefined {
  const groups = [`system.slice/docker-${containerId}.scope`, `docker/${containerId}`];
  return groups.find((group) => existsSync(`${cgroups.tree}/${group}`));
}

export function subgroups(tree: string, group: string): string[] {
  try {
    const entries = readdirSync(`${tree}/${group}`, { withFileTypes: true });
    return entries.filter((entry) => entry.isDirectory()).map((entry) => `${group}/${entry.name}`);
  } catch {
    return [];
  }
}

/** The id of the container whose group this is, if it is one's. */
export function containerOfGroup(group: string): string | undefined {
  return /([\da-f]{64})(?:\.scope)?$/.exec(group)?.[1];
}

/** The ids of the containers whose groups are directly under `parent`. */
export function containersUnder({ tree }: Cgroups, parent: string): string[] {
  return subgroups(tree, parent).flatMap((group) => containerOfGroup(group) ?? []);
}

const SEARCH_DEPTH = 6;

/** Finds a container under a custom cgroup parent. /proc/PID/cgroup cannot: it is relative to the reader's namespace. */
export function searchGroup(cgroups: Cgroups, containerId: string): string | undefined {
  let level = [""];
  for (let depth = 0; depth < SEARCH_DEPTH; depth++) {
    level = level.flatMap((group) => subgroups(cgroups.tree, group));
    const found = level.find((group) => group.includes(containerId));
    if (found !== undefined) return found;
  }
  return undefined;
}
