import { messageOf, UserError } from "../base/errors.js";
import { type Log, silentLog } from "../base/log.js";
import { MINUTE } from "../base/units.js";
import type { Swarm } from "../cluster/swarm.js";
import type { Settings } from "../config/settings.js";
import { LeaseHeldError } from "../control/actions/lease.js";
import { askDaemon } from "../control/health-socket.js";
import type { OwnFault } from "../control/notify/faults.js";
import { type Delivery, notifyOnce } from "../control/notify/notifier.js";
import { Observer } from "../control/observing/observer.js";
import { ContentionRecorder } from "../control/watch/contention.js";
import { readEverything, recordActivity } from "../control/watch/recorder.js";
import { ActivityWatch } from "../docker/activity.js";
import { connectDocker } from "../docker/client.js";
import { connectSwarm } from "../docker/swarm.js";
import { databasePath, storeError } from "../store/database.js";
import { Store } from "../store/store.js";
import { wasToldToStop } from "./signals.js";
import { note } from "./terminal.js";

/** The timeline and notifications where no daemon runs: after a run from cron, and when the daemon cannot start. */

function orNothing(error: unknown): undefined {
  if (error instanceof UserError) return undefined;
  throw error;
}

/** Without a database, only Swarm's store can keep a process that restarts every few seconds from repeating itself. */
function openStore({ dataDir }: Settings, swarm: Swarm | undefined): Store | undefined {
  try {
    return Store.open(dataDir, "write");
  } catch (error) {
    return orNothing(error) ?? (swarm && Store.inMemory());
  }
}

export const hasDaemon = async ({ dataDir }: Settings): Promise<boolean> =>
  (await askDaemon(dataDir).catch(orNothing)) !== undefined;

/** Records what has happened since the last look, and sends what is due. */
export async function catchUp(settings: Settings, fault?: OwnFault, log: Log = silentLog): Promise<Delivery[]> {
  const client = await connectDocker().catch(orNothing);
  const swarm = client && (await connectSwarm(client).catch(orNothing));
  const store = openStore(settings, swarm);
  if (!store) return [];
  try {
    const faults = fault ? [fault] : [];
    const isKept = !store.database.memory;
    try {
      const activity =
        isKept && swarm ? await readEverything(new ActivityWatch(client).read).catch(orNothing) : undefined;
      recordActivity(store, activity, settings);
      if (activity && swarm)
        await new ContentionRecorder({ store, settings, observer: new Observer(swarm, store) }).look().catch(orNothing);
    } catch (error) {
      faults.push({ part: "database", message: messageOf(storeError(error, databasePath(settings.dataDir))) });
    }
    // With no outbox to wait in, a fault cannot be watched to see whether it lasts.
    const since = isKept ? undefined : Date.now() - MINUTE;
    return await notifyOnce(
      { store, swarm, settings },
      faults.map((each) => ({ ...each, since })),
      log,
    );
  } finally {
    store.close();
  }
}

/** Runs a command that cron may start, and catches up afterwards. A failure is told once a second run meets it too. */
export async function withCatchUp<T>(settings: Settings, command: string, work: () => Promise<T>): Promise<T> {
  let fault: OwnFault | undefined;
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof LeaseHeldError))
      fault = { part: command, message: `swarmopt ${command} fails: ${messageOf(error)}` };
    throw error;
  } finally {
    // A run that has failed says so in one line, and needs a database of its own only to tell of that.
    const isWanted =
      !wasToldToStop() && (fault === undefined || settings.notify.length > 0) && !(await hasDaemon(settings));
    for (const { webhook, fault: reason } of isWanted ? await catchUp(settings, fault) : [])
      if (reason !== undefined) note(`${webhook} took no message. ${reason}`);
  }
}
