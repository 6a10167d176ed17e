import { DAY, HOUR, MINUTE, SECOND } from "../base/units.js";
import type { ActivityReader } from "../cluster/activity.js";
import { retentionOf, type Settings } from "../config/settings.js";
import { readEverything, recordActivity } from "../control/watch/recorder.js";
import type { TroubledSwarm } from "../simulation/demo/incidents.js";
import { saveState } from "../store/states.js";
import type { Store } from "../store/store.js";

/** Each stretch of the past, and the time between its reports. A forecast of growth needs four days. */
const STRETCHES = [
  { from: 5 * DAY, step: HOUR },
  { from: DAY, step: 10 * MINUTE },
  { from: HOUR, step: 30 * SECOND },
  { from: MINUTE, step: 5 * SECOND },
];
/** A swarm with more nodes reports less often in its past, so that the demo starts soon. */
const LARGE = { nodes: 20, thinning: 3 };

/** Stores what a daemon would have, had it run for days before `start`. */
export async function recordPast(
  swarm: TroubledSwarm,
  read: ActivityReader,
  store: Store,
  settings: Settings,
  start: number,
): Promise<void> {
  const isLarge = swarm.world.nodes.length > LARGE.nodes;
  let known = 0;
  for (const [index, stretch] of STRETCHES.entries()) {
    const isInner = index > 0 && index < STRETCHES.length - 1;
    const step = stretch.step * (isLarge && isInner ? LARGE.thinning : 1);
    const end = start - (STRETCHES[index + 1]?.from ?? stretch.step);
    for (let at = start - stretch.from + step; at <= end; at += step) {
      const [hasChanged, members] = [swarm.advance(at), swarm.members(at)];
      store.database.transaction(() => {
        for (const report of swarm.reports(at, step / SECOND)) store.addReport(report, at);
      })();
      if (!hasChanged && members.size === known) continue;
      known = members.size;
      const activity = await readEverything(read);
      const nodes = activity.nodes.filter(({ id }) => members.has(id));
      // A daemon would have looked a moment before, and so knows when a change came.
      saveState(store.database, "looked", at - SECOND);
      recordActivity(store, { ...activity, nodes, at });
    }
  }
  store.tidy(retentionOf(settings), start);
}
