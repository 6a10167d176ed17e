import { once, setMaxListeners } from "node:events";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../base/errors.js";
import type { Log } from "../../base/log.js";
import { MINUTE, SECOND } from "../../base/units.js";
import type { Swarm } from "../../cluster/swarm.js";
import type { Settings } from "../../config/settings.js";
import { loadWebhook } from "../../config/webhooks.js";
import type { Store } from "../../store/store.js";
import type { Health } from "../health.js";
import { countdown } from "../retry.js";
import { untilAborted } from "../until-aborted.js";
import { CLAIM_TIMING } from "./claim.js";
import { type OwnFault, ownFaults } from "./faults.js";
import { Sender } from "./sender.js";

/** Runs a sender for each webhook, side by side, so that none waits for another and no round waits for any. */

type Means = { store: Store; swarm?: Swarm; settings: Settings };

const INTERVAL = SECOND;
/** A fault that a restart has only hidden shows again within this time. */
const SETTLING = 30 * SECOND;
/** A webhook that has taken nothing for this long is a fault of the daemon. */
const LONG_FAILURE = 5 * MINUTE;
/** How long a daemon that stops waits for a message on its way. Cut short, it is sent again. */
const STOP_WAIT = 3 * SECOND;

function senderFor({ store, swarm, settings }: Means, index: number, log: Log): { sender: Sender; name: string } {
  const setting = settings.notify[index]!;
  const webhook = loadWebhook(setting, index);
  return {
    sender: new Sender({ webhook, events: setting.events, store, swarm, manager: hostname(), log }),
    name: webhook.name,
  };
}

/** Runs until the signal aborts, and never fails. */
export async function runNotifier(means: Means & { signal: AbortSignal }, health: Health, log: Log): Promise<void> {
  const { settings, signal } = means;
  const cutOff = new AbortController();
  setMaxListeners(0, cutOff.signal);
  signal.addEventListener("abort", () => setTimeout(() => cutOff.abort(), STOP_WAIT).unref());
  const faults = new Map<number, string>();
  const noteFault = (index: number, fault?: string): void => {
    if (fault !== undefined && fault !== faults.get(index)) log.error({ reason: fault }, "cannot notify");
    if (fault === undefined) faults.delete(index);
    else faults.set(index, fault);
    if (faults.size > 0) health.failed("notify", [...faults.values()].join(" "));
    else health.worked("notify");
  };
  if (settings.notify.length === 0) health.worked("notify");

  const serve = async (index: number): Promise<void> => {
    let opened: ReturnType<typeof senderFor> | undefined;
    for (; !signal.aborted; await sleep(INTERVAL, undefined, { signal }).catch(() => {})) {
      try {
        if (!opened) {
          opened = senderFor(means, index, log);
          // Whoever restarts the daemon has often just repaired something.
          if (opened.sender.outbox.failing) opened.sender.outbox.failing.retryAt = 0;
        }
        const { sender, name } = opened;
        const step = { faults: ownFaults(health), mayEndFaults: performance.now() > SETTLING, signal: cutOff.signal };
        await untilAborted(sender.step(step), cutOff.signal);
        const { failing } = sender.outbox;
        const hasLasted = failing && Date.now() - failing.since > LONG_FAILURE;
        noteFault(index, hasLasted ? `${name} takes no messages. ${failing.reason}` : undefined);
      } catch (error) {
        noteFault(index, messageOf(error));
      }
    }
  };
  await Promise.all(settings.notify.map((_, index) => serve(index)));
  // The daemon ends with the first of its jobs, and this one may have no webhook to serve.
  if (!signal.aborted) await once(signal, "abort");
}

export type Delivery = { webhook: string; sent: boolean; waiting: number; fault?: string };

/** For a process that is about to end: sends what is due, and leaves the rest in the database for the next one. */
export function notifyOnce(means: Means, faults: readonly OwnFault[], log: Log): Promise<Delivery[]> {
  const deliver = async (index: number): Promise<Delivery> => {
    const { sender, name } = senderFor(means, index, log);
    const step = { faults, mayEndFaults: faults.length === 0, isLastChance: true };
    const expired = countdown(CLAIM_TIMING.expiryMs + 5 * SECOND);
    let outcome = await sender.step(step);
    for (; outcome === "busy" && !expired(); outcome = await sender.step(step)) await sleep(INTERVAL);
    const { entries, failing } = sender.outbox;
    return { webhook: name, sent: outcome === "sent", waiting: entries.length, fault: failing?.reason };
  };
  return Promise.all(
    means.settings.notify.map((_, index) =>
      deliver(index).catch((error: unknown) => ({
        webhook: `notify[${index}]`,
        sent: false,
        waiting: 0,
        fault: messageOf(error),
      })),
    ),
  );
}
