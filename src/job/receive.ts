import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { setInterval } from "node:timers/promises";
import { messageOf } from "../base/errors.js";
import { COPY_PORT, isPath, KEY_SECRET, type Order, type WantedImage } from "../protocol/job.js";
import { makePrivateFolder } from "./copies.js";
import { startReceiver } from "./copy/receiver.js";
import { fingerprintOf, send } from "./engine.js";
import { type Slot, slotsOf } from "./handover.js";
import { flush, isEmpty, type Layout, removeIfEmpty, roomAt } from "./host.js";
import { tell } from "./output.js";
import { createVolume, presenceOf, removeVolume, usersOf } from "./volumes.js";

/** The copy ends before it takes the last of a disk that other services write to. */
const LEAST_FREE = { share: 0.01, bytes: 512 * 1024 ** 2 };

export const readKey = (): Buffer => readFileSync(`/run/secrets/${KEY_SECRET}`);

/** Swarm would pull only once the service is down. */
async function provide({ image, fingerprint }: WantedImage): Promise<void> {
  const isPinned = /@|^(sha256:)?[\da-f]{64}$/.test(image);
  if (isPinned && (await fingerprintOf(image)) !== undefined) return;
  // Without a tag, Docker pulls every tag of the repository.
  const fromImage = isPinned || /:[^/]+$/.test(image) ? image : `${image}:latest`;
  const answer = await send("POST", `/images/create?${new URLSearchParams({ fromImage }).toString()}`).catch(messageOf);
  const found = await fingerprintOf(image);
  if (found === undefined)
    throw new Error(`it cannot pull ${image} (${answer.trim().split("\n").at(-1)}). Run docker pull for it there`);
  if (!isPinned && fingerprint !== undefined && found !== fingerprint)
    throw new Error(`${image} would be other code there than runs now. Deploy it by its digest`);
}

async function prepare(layout: Layout, { source, labels, data, folder, held }: Slot): Promise<void> {
  const taken = new Error(`${source} is there already`);
  if (isPath(source)) mkdirSync(dirname(data), { recursive: true });
  if ((await presenceOf(layout, source)) !== (isPath(source) ? "absent" : "guard")) throw taken;
  makePrivateFolder(dirname(folder));
  // A job that Swarm runs a second time fails here.
  mkdirSync(folder);
  mkdirSync(held);
  [folder, dirname(folder), dirname(dirname(folder))].forEach(flush);
  if (isPath(source)) return;
  if (!(await removeVolume(layout, source)))
    throw new Error(`a stopped container holds the guard ${source}; see docker ps -a --filter volume=${source}`);
  await createVolume(source, labels);
  if (!removeIfEmpty(data) || (await usersOf(layout, source)).length > 0) throw taken;
  flush(dirname(data));
}

async function failWhenFull(slots: readonly Slot[], signal: AbortSignal): Promise<void> {
  for await (const _ of setInterval(100, undefined, { signal }))
    for (const { folder } of slots) {
      const { freeBytes, totalBytes } = roomAt(folder);
      if (freeBytes < Math.min(LEAST_FREE.bytes, LEAST_FREE.share * totalBytes)) throw new Error("its disk is full");
      if (!existsSync(folder)) throw new Error("the move has ended");
    }
}

export async function receive(layout: Layout, order: Extract<Order, { do: "receive" }>): Promise<void> {
  const slots = slotsOf(layout, order);
  if (!order.isPrepared) {
    for (const image of order.images) await provide(image);
    for (const slot of slots) await prepare(layout, slot);
  } else if (!slots.every(({ held }) => isEmpty(held))) throw new Error("the copy has begun already");
  const receiver = await startReceiver({ port: COPY_PORT, key: readKey(), folders: slots.map(({ held }) => held) });
  tell("progress", { listening: true });
  const watch = new AbortController();
  await Promise.race([receiver.sealed, failWhenFull(slots, watch.signal)]);
  watch.abort();
  for (const { sealed, folder } of slots) {
    writeFileSync(sealed, "");
    [sealed, folder].forEach(flush);
  }
}
