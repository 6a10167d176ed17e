import { existsSync, readdirSync } from "node:fs";
import { LRUCache } from "lru-cache";
import { sum } from "../base/collections.js";
import { MINUTE } from "../base/units.js";
import { readKernelFile } from "./kernel-files.js";

/** The bytes that a task has read from one device, or written to it. `device` is a number such as "8:0". */
export type Transfer = { device: string; bytes: number };

const numberOf = (folder: string): string | undefined => readKernelFile(`${folder}/dev`)?.trim();

/** The kernel counts and throttles whole disks, and refuses a partition's number. */
export function wholeDisk(device: string, sys: string): string | undefined {
  const folder = `${sys}/dev/block/${device}`;
  return existsSync(`${folder}/partition`) ? numberOf(`${folder}/..`) : device;
}

function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => `${folder}/${name}`);
  } catch {
    return [];
  }
}

/** How a node's block devices are stacked by LVM, RAID, encryption and the like. */
export class BlockDevices {
  /** Every device under one, at any depth. A volume can be extended to another disk at any time. */
  private readonly beneath: LRUCache<string, string[]> = new LRUCache({
    max: 4096,
    ttl: MINUTE,
    memoMethod: (device) =>
      entriesOf(`${this.sys}/dev/block/${device}/slaves`)
        .flatMap((folder) => numberOf(folder) ?? [])
        .flatMap((lower) => wholeDisk(lower, this.sys) ?? [])
        .flatMap((disk) => [disk, ...this.beneath.memo(disk)]),
  });

  constructor(readonly sys: string) {}

  under(device: string): string[] {
    return this.beneath.memo(device);
  }

  /**
   * The kernel counts a transfer at each device that it passes through. So a stack counts for its top devices, where
   * the task's limits are set, or for its busiest lower one if that is more, as when the task also uses another
   * partition of the disk. Unlike a difference between layers, that never falls, which would look like a reset.
   */
  total(transfers: readonly Transfer[]): number {
    // Most tasks have touched one disk or none, and this runs twice for each in every sample.
    if (transfers.length <= 1) return transfers[0]?.bytes ?? 0;
    const lower = new Set(transfers.flatMap(({ device }) => this.beneath.memo(device)));
    let stacks: { under: string[]; bytes: number }[] = [];
    for (const { device, bytes } of transfers.filter((each) => !lower.has(each.device))) {
      const under = this.beneath.memo(device);
      const sharing = stacks.filter((stack) => stack.under.some((disk) => under.includes(disk)));
      stacks = stacks.filter((stack) => !sharing.includes(stack));
      stacks.push({
        under: [...under, ...sharing.flatMap((stack) => stack.under)],
        bytes: bytes + sum(sharing.map((stack) => stack.bytes)),
      });
    }
    const bytesOn = (disks: string[]): number[] =>
      transfers.flatMap(({ device, bytes }) => (disks.includes(device) ? bytes : []));
    return sum(stacks.map(({ under, bytes }) => Math.max(bytes, ...bytesOn(under))));
  }
}
