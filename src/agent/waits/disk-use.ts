import { sum } from "../../base/collections.js";
import { field, readKernelFile } from "../kernel-files.js";
import { type Members, processesOf } from "./threads.js";

/** What one container reads and writes, on each disk. */

export type Transfers = { readBytes: number; writeBytes: number; reads: number; writes: number };

/** `devices` is by number, such as "8:0". `ownBytes` is what its processes count for themselves, under cgroup v1. */
export type DiskCounters = { devices: Map<string, Transfers>; ownBytes?: number };

export function devicesOf({ cgroups, group }: Members): Map<string, Transfers> {
  if (cgroups.source === "cgroup-v2") {
    const lines = (cgroups.file("", group, "io.stat") ?? "").matchAll(
      /(\d+:\d+) rbytes=(\d+) wbytes=(\d+) rios=(\d+) wios=(\d+)/g,
    );
    return new Map(
      Array.from(lines, ([, device, ...figures]) => {
        const [readBytes = 0, writeBytes = 0, reads = 0, writes = 0] = figures.map(Number);
        return [device!, { readBytes, writeBytes, reads, writes }];
      }),
    );
  }
  const [bytes, operations] = ["io_service_bytes", "io_serviced"].map((name) =>
    readKernelFile(cgroups.path("blkio", group, `blkio.throttle.${name}_recursive`)),
  );
  return new Map(
    Array.from((bytes ?? "").matchAll(/^(\d+:\d+) Read/gm), ([, device]) => [
      device!,
      {
        readBytes: field(bytes, `${device} Read`) ?? 0,
        writeBytes: field(bytes, `${device} Write`) ?? 0,
        reads: field(operations, `${device} Read`) ?? 0,
        writes: field(operations, `${device} Write`) ?? 0,
      },
    ]),
  );
}

/** A process's figures take in those of its children as they end, so the sum keeps what short-lived ones did. */
function bytesOfProcesses(members: Members): number | undefined {
  const files = processesOf(members).flatMap((process) => readKernelFile(`${process}/io`) ?? []);
  const bytes = (name: string): number => sum(files.map((text) => field(text, name) ?? 0));
  return files.length === 0
    ? undefined
    : bytes("read_bytes:") + bytes("write_bytes:") - bytes("cancelled_write_bytes:");
}

/** Cgroup v1 does not count buffered writes, and on newer kernels nothing until a disk has had a throttle rule. */
export function readDiskCounters(members: Members): DiskCounters {
  const ownBytes = members.cgroups.source === "cgroup-v1" ? bytesOfProcesses(members) : undefined;
  return { devices: devicesOf(members), ownBytes };
}

/** The same figures, as rates a second. */
export function ratesBetween(before: DiskCounters, after: DiskCounters, seconds: number): DiskCounters {
  const rate = (now: number, then = 0): number => Math.max(0, now - then) / seconds;
  const devices = Array.from(after.devices, ([device, now]): [string, Transfers] => {
    const then = before.devices.get(device);
    return [
      device,
      {
        readBytes: rate(now.readBytes, then?.readBytes),
        writeBytes: rate(now.writeBytes, then?.writeBytes),
        reads: rate(now.reads, then?.reads),
        writes: rate(now.writes, then?.writes),
      },
    ];
  });
  const isCounted = before.ownBytes !== undefined && after.ownBytes !== undefined;
  return { devices: new Map(devices), ownBytes: isCounted ? rate(after.ownBytes!, before.ownBytes) : undefined };
}
