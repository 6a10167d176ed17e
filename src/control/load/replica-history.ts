import { MINUTE } from "../../base/units.js";
import type { Snapshot } from "../../cluster/snapshot.js";
import type { Settings } from "../../config/settings.js";
import type { HistoryOf } from "../../planners/model/profiles.js";
import { readReplicaMeans } from "../../store/replica-means.js";
import { seriesKey } from "../../store/samples.js";
import type { Store } from "../../store/store.js";

/** The stretch of samples that stands for the present. */
const LATELY = 5 * MINUTE;

/** A replica keeps its slot when it moves, and so its history. A global task has no slot, and counts as it is now. */
function readHistory(store: Store, { load, policy }: Settings, { nodes, tasks }: Snapshot, now: number): HistoryOf {
  const lately = { from: now - Math.min(LATELY, load.window), to: now };
  const nodeIds = new Set(nodes.map((node) => node.id));
  const latest = store.loadWindow({ ...lately, percentile: load.percentile, nodeIds, withFlows: false }).tasks;
  const replicas = new Set(tasks.flatMap(({ service, slot, node }) => (slot ? seriesKey(service, slot, node) : [])));
  const earlier = readReplicaMeans(store.database, replicas, { from: now - policy.lookBack, to: now });
  return ({ service, slot, node }) => {
    const key = seriesKey(service, slot, node);
    return { latest: latest.get(key), earlier: earlier.get(key) };
  };
}

/** What the store remembers of each task. It is held weakly, as a round reads it in one go and then plans for seconds. */
export function historyFrom(store: Store, settings: Settings, snapshot: Snapshot, now: number): HistoryOf {
  let held: WeakRef<HistoryOf> | undefined;
  return (task) => {
    let historyOf = held?.deref();
    if (!historyOf) held = new WeakRef((historyOf = readHistory(store, settings, snapshot, now)));
    return historyOf(task);
  };
}
