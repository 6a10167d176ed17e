import { sum } from "../../base/collections.js";
import type { BusyDisk, TaskSample } from "../../protocol/report.js";

/** Bytes a second that a task's processes count for themselves, and cgroup v1 does not, on the disk of that name. */
export type Claim = { sample: TaskSample; name: string; bytes: number };

/**
 * Shares out what a disk moved and no cgroup counted. A claim alone is no proof: a process that changes one page is
 * charged for the whole folio around it, which can be a hundred times what reaches the disk.
 */
export function settleClaims(disk: BusyDisk, samples: readonly TaskSample[], all: readonly Claim[]): void {
  const isOfDisk = ({ name }: { name: string }): boolean => name === disk.name;
  const claims = all.filter(isOfDisk);
  const countedFor = ({ disks }: TaskSample): number => disks?.find(isOfDisk)?.bytes ?? 0;
  const uncounted = Math.max(0, disk.bytes - sum(samples.map(countedFor)));
  const granted = Math.min(1, uncounted / sum(claims.map(({ bytes }) => bytes)));
  for (const { sample, name, bytes } of claims) {
    const [counted, more] = [countedFor(sample), Math.round(granted * bytes)];
    if (more >= counted)
      sample.disks = [...(sample.disks ?? []).filter((use) => !isOfDisk(use)), { name, bytes: counted + more }];
  }
}
