import { existsSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { rest } from "../base/rest.js";
import { messageOf } from "../base/errors.js";
import { type Copied, COPY_PORT, type CopyProgress, type Order } from "../protocol/job.js";
import { makePrivateFolder } from "./copies.js";
import { connectSender, type Sender, type SenderOptions } from "./copy/sender.js";
import { listContainers, removeContainer, serviceOf } from "./engine.js";
import { type Slot, slotsOf } from "./handover.js";
import type { Layout } from "./host.js";
import { tell } from "./output.js";
import { readKey } from "./receive.js";
import { mounts } from "./volumes.js";

type SendOrder = Extract<Order, { do: "send" }>;

const SHORT_PASS = 1000;
const MOST_PASSES = 8;
/** A pass that takes this share of the one before shows that more would not help. */
const STALLED = 0.8;
const POLL = 50;
const CONNECT_TIME = 2500;
/** If swarmopt has died, the passes must not load the disk for ever. */
const LONGEST_WAIT = 10 * 60_000;

const isClosed = (slots: readonly Slot[]): boolean => slots.every(({ held }) => existsSync(held));

/**
 * Waits until the sources are closed and nothing has them mounted, from when on nothing can write to them. A task's
 * container that is not running may be about to, so it is removed.
 */
async function awaitWritersEnd(layout: Layout, slots: readonly Slot[], stopSeconds: number): Promise<void> {
  while (!isClosed(slots)) await sleep(POLL);
  for (const deadline = performance.now() + stopSeconds * 1000; ; await sleep(POLL)) {
    const holders = (await listContainers()).filter((each) => slots.some(({ source }) => mounts(layout, each, source)));
    const starting = holders.filter((each) => each.State === "created" && serviceOf(each) !== undefined);
    await Promise.all(starting.map((container) => removeContainer(container)));
    const writer =
      starting[0] ?? holders.find(({ State }) => !["created", "exited", "dead", "removing"].includes(State));
    if (!writer) return;
    if (performance.now() > deadline) throw new Error(`the container ${writer.Names[0]?.slice(1)} did not stop`);
  }
}

/** A node learns of another's task on an overlay network by gossip, which takes a moment. */
async function connect(progress: CopyProgress, options: SenderOptions): Promise<Sender> {
  for (const deadline = performance.now() + CONNECT_TIME; ; await sleep(200))
    try {
      return await connectSender(options);
    } catch (error) {
      if (performance.now() < deadline) continue;
      tell("progress", { ...progress, unreachable: messageOf(error) });
      await sleep(LONGEST_WAIT);
      throw error;
    }
}

export async function sendData(layout: Layout, order: SendOrder): Promise<Copied> {
  const slots = slotsOf(layout, order);
  const progress: CopyProgress = { pass: 1, doneBytes: 0, totalBytes: 0, sentBytes: 0 };
  let sentBefore = 0;
  const sender = await connect(progress, {
    host: order.host,
    port: COPY_PORT,
    key: readKey(),
    folders: slots.map(({ data }) => data),
    bytesPerSecond: order.bytesPerSecond,
    onProgress: (now) => Object.assign(progress, now, { sentBytes: sentBefore + now.sentBytes }),
  });
  for (const { folder } of slots) {
    makePrivateFolder(dirname(folder));
    mkdirSync(folder);
  }
  setInterval(() => tell("progress", progress), 1000).unref();

  const writers = new AbortController();
  const ended = awaitWritersEnd(layout, slots, order.stopSeconds).finally(() => writers.abort());
  const copyLive = async (): Promise<void> => {
    let settledAt: number | undefined;
    for (let previous = Infinity; !writers.signal.aborted; progress.pass++) {
      const { milliseconds, sentBytes } = await sender.pass({ signal: writers.signal });
      progress.sentBytes = sentBefore += sentBytes;
      const isSettled = milliseconds < SHORT_PASS || milliseconds > STALLED * previous || progress.pass >= MOST_PASSES;
      if (isSettled || progress.lastPassMs !== undefined) {
        settledAt ??= performance.now();
        if (!isClosed(slots) && performance.now() - settledAt > LONGEST_WAIT) throw new Error("swarmopt has gone away");
        progress.lastPassMs = milliseconds;
        tell("progress", progress);
        await rest(SHORT_PASS / 4, writers.signal);
      }
      previous = milliseconds;
    }
  };
  await Promise.all([copyLive(), ended]);
  const { files, bytes, sentBytes } = await sender.pass({ last: true });
  return { files, bytes, sentBytes: sentBefore + sentBytes };
}
