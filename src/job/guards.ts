import { randomBytes } from "node:crypto";
import type { Guarded, Order } from "../protocol/job.js";
import { forgetCopy, keepAsCopy, listCopies } from "./copies.js";
import { inspectVolume, removeContainer, serviceOf } from "./engine.js";
import { type Layout, onHost, removeIfEmpty, renameDurably } from "./host.js";
import { createGuard, createVolume, presenceOf, removeVolume, usersOf } from "./volumes.js";

const SWAP_TRIES = 3;

/** Takes a source's folder out of use, and keeps whatever it holds. Says whether it held anything. */
export async function setAside(layout: Layout, source: string): Promise<boolean> {
  const data = layout.data(source);
  if (removeIfEmpty(data)) return false;
  const labels = (await inspectVolume(source).catch(() => undefined))?.Labels ?? {};
  keepAsCopy(layout, data, { id: randomBytes(6).toString("hex"), source, cause: "set-aside", labels });
  return true;
}

/** For a volume that Docker made for a task in the moment between two of our calls. */
export async function evictAndSetAside(layout: Layout, source: string): Promise<void> {
  await setAside(layout, source);
  for (const user of await usersOf(layout, source))
    if (serviceOf(user) !== undefined) await removeContainer(user, { force: true });
}

/** A closed volume that a stopped container names stays as it is, and refuses tasks as a guard does. */
export async function swapForGuard(layout: Layout, name: string): Promise<void> {
  for (let attempt = 0; attempt < SWAP_TRIES; attempt++) {
    const presence = await presenceOf(layout, name);
    if (presence === "guard" || presence === "options") return;
    if (presence === "empty" || presence === "data") await evictAndSetAside(layout, name);
    if (!(await removeVolume(layout, name)) || (await createGuard(layout, name))) return;
  }
  throw new Error(`Docker kept making the volume ${name} anew`);
}

async function guard(layout: Layout, name: string, maySetAside: boolean, done: Guarded): Promise<void> {
  const presence = await presenceOf(layout, name);
  if (presence === "guard" || (presence === "absent" && (await createGuard(layout, name)))) return;
  if (presence !== "closed" && presence !== "absent") {
    const isSpare = presence === "empty" || (presence === "data" && maySetAside);
    const isStuck = layout.whyNotRenamable(name) !== undefined;
    if (!isSpare || isStuck || (await usersOf(layout, name)).length > 0) return void done.unguarded.push(name);
    if (await setAside(layout, name)) done.setAside.push(name);
  }
  await swapForGuard(layout, name);
}

/** Brings `folder` into use as a volume, in place of a guard or a closed one. */
export async function openVolume(
  layout: Layout,
  name: string,
  labels: Record<string, string>,
  folder: string,
): Promise<void> {
  if ((await presenceOf(layout, name)) === "guard" && !(await removeVolume(layout, name)))
    throw new Error(`a stopped container holds the guard ${name}; see docker ps -a --filter volume=${name}`);
  if ((await presenceOf(layout, name)) === "absent") await createVolume(name, labels);
  const presence = await presenceOf(layout, name);
  if (presence === "options") throw new Error(`the volume ${name} has been made anew with options`);
  if (presence !== "closed") await evictAndSetAside(layout, name);
  renameDurably(folder, layout.data(name));
}

/** A copy that a move left is not put back: it is known to be out of date. */
async function release(layout: Layout, name: string, done: Guarded): Promise<void> {
  if (!["guard", "closed", "absent"].includes(await presenceOf(layout, name))) return;
  const copy = listCopies(layout).findLast(({ source, cause }) => source === name && cause === "set-aside");
  if (copy) {
    await openVolume(layout, name, copy.labels, onHost(copy.path));
    forgetCopy(layout, copy);
    done.restored.push(name);
  } else if (!(await removeVolume(layout, name)))
    throw new Error(`a stopped container holds the guard ${name}; see docker ps -a --filter volume=${name}`);
}

export async function layGuards(layout: Layout, order: Extract<Order, { do: "guard" }>): Promise<Guarded> {
  const done: Guarded = { unguarded: [], setAside: [], restored: [] };
  for (const name of order.guard) await guard(layout, name, order.setAside.includes(name), done);
  for (const name of order.release) await release(layout, name, done);
  return done;
}
