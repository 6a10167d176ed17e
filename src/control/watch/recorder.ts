import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../base/errors.js";
import type { Log } from "../../base/log.js";
import { MINUTE, SECOND } from "../../base/units.js";
import type { Activity, ActivityReader } from "../../cluster/activity.js";
import { SwarmError } from "../../cluster/swarm.js";
import type { Settings } from "../../config/settings.js";
import type { Event } from "../../store/events.js";
import { readState, saveState } from "../../store/states.js";
import { Store } from "../../store/store.js";
import { untilAborted } from "../until-aborted.js";
import { findDeploys } from "./deploys.js";
import { findHeat, heatStep } from "./heat.js";
import { findNodeChanges } from "./nodes.js";
import { type Look, nothingSeen, type Seen } from "./seen.js";
import { findOomKill, findTaskEnds } from "./tasks.js";

/** Writes what happens in the swarm into the timeline. Each look is compared with the last, whichever process made it. */

const INTERVAL = 4 * SECOND;
const AFTER_FAILURE = 20 * SECOND;
const MOST_KILLS = 10_000;

export const readSeen = (store: Store): Seen => readState<Seen>(store.database, "seen") ?? nothingSeen();

function add({ events }: Store, event: Event): void {
  if (event.topic === "guard") events.addToRun(event);
  else if (event.taskId === undefined) events.add(event);
  else events.addBounded(event);
}

/** Reads `store`, and writes to `into`. It gives the tasks whose end turned out to be an OOM kill. */
function record(store: Store, into: Store, activity: Activity | undefined, heat?: Settings): Set<string> {
  const seen = readSeen(store);
  const look: Look = { at: activity?.at ?? Date.now(), before: readState<number>(store.database, "looked") };
  // Another process has recorded a later look, unless the clock was set back.
  const isOvertaken = look.before !== undefined && look.before > look.at && look.before - look.at < MINUTE;
  const fresh = isOvertaken ? undefined : activity;
  const events = fresh ? [...findNodeChanges(fresh, seen, look), ...findDeploys(fresh.services, seen, look)] : [];
  const kills = store.oomKills.after(seen.oomKill, MOST_KILLS);
  seen.oomKill = kills.at(-1)?.id ?? seen.oomKill;
  const found = [
    events,
    ...kills.map((kill) => findOomKill(kill, seen, look)),
    ...(fresh?.services ?? []).map((service) => findTaskEnds(service, seen, look)),
    heat ? findHeat(store, heat, seen, look.at) : [],
  ];
  for (const event of found.flat()) add(into, event);
  const fatal = kills.filter(({ ended }) => ended);
  for (const { service, taskId } of fatal) into.events.removeCrash(service, taskId);
  saveState(into.database, "seen", seen);
  if (fresh) saveState(into.database, "looked", look.at);
  return new Set(fatal.map(({ taskId }) => taskId));
}

/** Without `activity`, it records only what agents have reported. With `heat`, it also looks for hot nodes. */
export function recordActivity(store: Store, activity: Activity | undefined, heat?: Settings): void {
  store.database.transaction(() => record(store, store, activity, heat)).immediate();
}

/** The events since `from`, as they would be after `recordActivity`. It writes nothing. */
export function eventsWith(store: Store, activity: Activity | undefined, from: number): Event[] {
  const scratch = Store.inMemory();
  try {
    return store.database.transaction(() => {
      const killed = record(store, scratch, activity);
      const stored = store.events
        .since(from)
        .filter(({ topic, taskId = "" }) => topic !== "crash" || !killed.has(taskId));
      return [...stored, ...scratch.events.since(from)].sort((a, b) => a.at - b.at);
    })();
  } finally {
    scratch.close();
  }
}

export const readEverything = (read: ActivityReader): Promise<Activity> => read({ all: true, urgent: new Set() });

/** Records every few seconds until the signal aborts. */
export async function watchActivity(
  { store, settings, signal }: { store: Store; settings: Settings; signal: AbortSignal },
  read: ActivityReader,
  log: Log,
): Promise<void> {
  let lastFailure: string | undefined;
  const failed = (error: unknown): undefined => {
    const reason = messageOf(error);
    // The daemon's health already tells of a swarm that is out of reach.
    if (reason !== lastFailure && !SwarmError.is(error, "unavailable"))
      log.warn({ reason }, "the timeline misses events");
    lastFailure = reason;
    return undefined;
  };
  for (let heatDue = 0; !signal.aborted; await sleep(INTERVAL, undefined, { signal }).catch(() => {})) {
    try {
      const troubled = Object.entries(readSeen(store).services).filter(
        ([, { loop, failures }]) => loop !== undefined || (failures.at(-1)?.at ?? 0) > Date.now() - MINUTE,
      );
      const activity = await untilAborted(
        read({ all: false, urgent: new Set(troubled.map(([id]) => id)) }).catch(failed),
        signal,
      );
      if (signal.aborted) return;
      const isHeatDue = performance.now() >= heatDue;
      if (isHeatDue) heatDue = performance.now() + heatStep(settings) / 2;
      recordActivity(store, activity, isHeatDue ? settings : undefined);
    } catch (error) {
      failed(error);
      // Each try at a database that is locked stops the whole daemon for seconds.
      await sleep(AFTER_FAILURE, undefined, { signal }).catch(() => {});
    }
  }
}
