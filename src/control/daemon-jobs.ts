import { setMaxListeners } from "node:events";
import type { Log } from "../base/log.js";
import type { ActivityReader } from "../cluster/activity.js";
import { watchTies } from "./actions/drain/watch.js";
import type { Controller } from "./controller.js";
import { runDaemon } from "./daemon.js";
import { watchData } from "./data/watch.js";
import type { Health } from "./health.js";
import { watchMaintenance } from "./maintenance/watch.js";
import { recordFaults } from "./notify/faults.js";
import { runNotifier } from "./notify/notifier.js";
import { recorderOf } from "./timeline.js";
import { watchContention } from "./watch/contention.js";
import { watchActivity } from "./watch/recorder.js";

/** Starts all that the daemon does with the swarm. Each job ends once the controller's signal aborts. */
export function startJobs(
  controller: Controller & { signal: AbortSignal },
  readActivity: ActivityReader,
  health: Health,
  log: Log,
): Promise<void>[] {
  const { store, signal } = controller;
  const onFailure = (error: unknown): void => health.failed("recovery", error);
  // Every job and every webhook waits on it, and Node would warn of a leak in the middle of the log.
  setMaxListeners(0, signal);
  store.events.unattended = true;
  recordFaults(health, recorderOf(store), signal);
  return [
    runDaemon(controller, log, health),
    watchTies(controller, log, onFailure),
    watchData(controller, log, onFailure),
    watchMaintenance(controller, log),
    watchActivity(controller, readActivity, log),
    watchContention(controller, log),
    runNotifier(controller, health, log),
  ];
}
