import { existsSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Carried, isPath, type Move } from "../protocol/job.js";
import { keepAsCopy, removeTree } from "./copies.js";
import { isThisJob, jobOf, listContainers, removeContainer } from "./engine.js";
import { evictAndSetAside, openVolume, swapForGuard } from "./guards.js";
import { type Layout, removeIfEmpty, renameDurably } from "./host.js";
import { presenceOf } from "./volumes.js";

/**
 * The renames by which data changes nodes. Each order can be repeated. A move has a folder for each source on both
 * nodes, and the order that ends the move on a node removes it, so a rename that comes late fails.
 */

/** `held` is the incoming copy on the target, and the closed one on the source. `sealed` says that a copy is verified. */
export type Slot = Carried & { index: number; data: string; folder: string; held: string; sealed: string };

export function slotsOf(layout: Layout, { id, carried }: Move): Slot[] {
  return carried.map((each, index) => {
    const folder = join(layout.beside(each.source), `move-${id}-${index}`);
    const data = layout.data(each.source);
    return { ...each, index, data, folder, held: join(folder, "data"), sealed: join(folder, "sealed") };
  });
}

/** A node that was cut off may still run an earlier job of this move. */
async function endEarlierJobs({ id }: Move): Promise<void> {
  for (const container of await listContainers())
    if (jobOf(container) === id && !isThisJob(container)) await removeContainer(container, { force: true });
}

async function putIntoUse(layout: Layout, { source, labels, held, data }: Slot): Promise<void> {
  if (!isPath(source)) return openVolume(layout, source, labels, held);
  if (existsSync(data)) await evictAndSetAside(layout, source);
  renameDurably(held, data);
}

function removeSlot({ folder }: Slot): boolean {
  const isGone = removeIfEmpty(folder);
  removeIfEmpty(dirname(folder));
  return isGone;
}

/** A running task keeps its mount, but no other can start. */
export function close(layout: Layout, move: Move): void {
  for (const { data, held } of slotsOf(layout, move)) if (!existsSync(held)) renameDurably(data, held);
}

export async function reopen(layout: Layout, move: Move): Promise<void> {
  await endEarlierJobs(move);
  for (const slot of slotsOf(layout, move)) {
    if (!existsSync(slot.held) && removeSlot(slot)) continue;
    await putIntoUse(layout, slot);
    removeSlot(slot);
  }
}

export async function retire(layout: Layout, move: Move): Promise<void> {
  for (const slot of slotsOf(layout, move)) {
    const { source, labels, index, held } = slot;
    if (existsSync(held)) keepAsCopy(layout, held, { id: `${move.id}-${index}`, source, cause: "moved", labels });
    if (!isPath(source)) await swapForGuard(layout, source);
    removeSlot(slot);
  }
}

/** Only after the commit. */
export async function open(layout: Layout, move: Move): Promise<void> {
  for (const slot of slotsOf(layout, move)) {
    if (existsSync(slot.held)) {
      if (!existsSync(slot.sealed)) throw new Error(`the copy of ${slot.source} was never verified`);
      await putIntoUse(layout, slot);
    } else if (!["data", "empty"].includes(await presenceOf(layout, slot.source)))
      throw new Error(`the copy of ${slot.source} is gone`);
    rmSync(slot.sealed, { force: true });
    removeSlot(slot);
  }
}

export async function discard(layout: Layout, move: Move): Promise<void> {
  await endEarlierJobs(move);
  for (const slot of slotsOf(layout, move)) {
    // Without the folder, this move never touched the volume.
    if (!existsSync(slot.folder)) continue;
    removeTree(slot.held);
    if (!isPath(slot.source)) await swapForGuard(layout, slot.source);
    removeTree(slot.folder);
    removeSlot(slot);
  }
}
