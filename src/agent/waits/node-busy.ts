import { mean } from "../../base/collections.js";
import { SECOND } from "../../base/units.js";
import { type BusyDisk, REPORT_LIMITS } from "../../protocol/report.js";
import { wholeDisk } from "../block-devices.js";
import { rounded } from "../counters.js";
import { readKernelFile } from "../kernel-files.js";

/** How busy a node's CPUs and disks were. It costs two files a sample, and says whether any task is worth a closer look. */

/** Below this share of the time in use, nothing waits long for a CPU or a disk. */
export const WORTH_A_LOOK = 0.5;

const SECTOR_BYTES = 512;
const CPU_LINE = /^cpu(\d+) (\d+) (\d+) (\d+) (\d+) (\d+) (\d+) (\d+)(?: (\d+))?/gm;
/** Only devices that have been read. The figures are those of Documentation/admin-guide/iostats.rst. */
const DISK_LINE = /^ *(\d+) +(\d+) (\S+) ([1-9]\d*) \d+ (\d+) (\d+) (\d+) \d+ (\d+) (\d+) \d+ (\d+) (\d+)/gm;

type Ticks = { busy: number; all: number };
type DiskCounters = {
  name: string;
  operations: number;
  bytes: number;
  waitMs: number;
  busyMs: number;
  queueMs: number;
};
export type NodeReading = { at: number; cpus: Map<number, Ticks>; disks: Map<string, DiskCounters> };

/** `cpus` is by a CPU's number, and `disks` by a device's, such as "8:0". It has only those worth a look. */
export type NodeBusy = { cpus: Map<number, number>; disks: Map<string, BusyDisk> };

export function readNodeCounters(proc: string, at: number): NodeReading {
  const reading: NodeReading = { at, cpus: new Map(), disks: new Map() };
  for (const [, cpu, user, nice, system, idle, iowait, irq, softirq, steal = 0] of (
    readKernelFile(`${proc}/stat`) ?? ""
  ).matchAll(CPU_LINE)) {
    // Time that a hypervisor took is time that no task here could have.
    const busy = Number(user) + Number(nice) + Number(system) + Number(irq) + Number(softirq) + Number(steal);
    reading.cpus.set(Number(cpu), { busy, all: busy + Number(idle) + Number(iowait) });
  }
  for (const [, major, minor, name, reads, read, readMs, writes, written, writeMs, busyMs, queueMs] of (
    readKernelFile(`${proc}/diskstats`) ?? ""
  ).matchAll(DISK_LINE))
    reading.disks.set(`${major}:${minor}`, {
      name: name!,
      operations: Number(reads) + Number(writes),
      bytes: (Number(read) + Number(written)) * SECTOR_BYTES,
      waitMs: Number(readMs) + Number(writeMs),
      busyMs: Number(busyMs),
      queueMs: Number(queueMs),
    });
  return reading;
}

const share = (value: number): number => rounded(Math.min(1, Math.max(0, value)));

function diskBetween(before: DiskCounters, after: DiskCounters, milliseconds: number): BusyDisk {
  const rise = (counter: Exclude<keyof DiskCounters, "name">): number => Math.max(0, after[counter] - before[counter]);
  return {
    name: after.name,
    busy: share(rise("busyMs") / milliseconds),
    queue: rounded(rise("queueMs") / milliseconds),
    latency: rounded(rise("waitMs") / Math.max(1, rise("operations"))),
    bytes: Math.round((rise("bytes") * SECOND) / milliseconds),
  };
}

/** A disk that gets its work in bursts can be idle for most of the time, and still have a long queue on average. */
const isWorthALook = ({ busy, queue }: BusyDisk): boolean => busy >= WORTH_A_LOOK || queue >= 1;

export function busyBetween(before: NodeReading, after: NodeReading, sys: string): NodeBusy {
  const busy: NodeBusy = { cpus: new Map(), disks: new Map() };
  for (const [cpu, now] of after.cpus) {
    const then = before.cpus.get(cpu);
    if (then && now.all > then.all) busy.cpus.set(cpu, share((now.busy - then.busy) / (now.all - then.all)));
  }
  for (const [device, now] of after.disks) {
    const disk = diskBetween(before.disks.get(device) ?? now, now, after.at - before.at);
    if (isWorthALook(disk) && wholeDisk(device, sys) === device && busy.disks.size < REPORT_LIMITS.disks)
      busy.disks.set(device, disk);
  }
  return busy;
}

/** The mean over some CPUs, or over all. */
export function busyShare({ cpus }: NodeBusy, some: readonly number[] = [...cpus.keys()]): number {
  return rounded(mean(some.flatMap((cpu) => cpus.get(cpu) ?? [])));
}
