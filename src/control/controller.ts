import type { Swarm } from "../cluster/swarm.js";
import type { Settings } from "../config/settings.js";
import type { PheromoneMemory } from "../planners/pheromones.js";
import type { Store } from "../store/store.js";
import type { Context } from "./actions/action.js";
import type { Lease } from "./actions/lease.js";
import type { Observer } from "./observing/observer.js";
import { recorderOf } from "./timeline.js";

/** What every piece of control work needs. */
export type Controller = {
  swarm: Swarm;
  store: Store;
  observer: Pick<Observer, "observe">;
  settings: Settings;
  /** Only the daemon lives long enough to keep them. */
  pheromones?: PheromoneMemory;
  /** Told of a fault that does not stop the work. */
  warn?: (message: string) => void;
  /** Names this process in the lease: "daemon", "apply". */
  actor: string;
  /** Ends the work at the next safe point. */
  signal?: AbortSignal;
};

export function actionContext({ swarm, store, settings, signal }: Controller, lease: Lease): Context {
  return { swarm, lease, timeoutMs: settings.move.timeout, signal, record: recorderOf(store) };
}
