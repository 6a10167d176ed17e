import type { Swarm } from "../cluster/swarm.js";
import type { Settings } from "../config/settings.js";
import type { Store } from "../store/store.js";
import type { Observer } from "./observing/observer.js";

/** What every piece of control work needs. */
export type Controller = {
  swarm: Swarm;
  store: Store;
  observer: Pick<Observer, "observe">;
  settings: Settings;
  /** Names this process in the lease: "daemon", "apply". */
  actor: string;
  /** Ends the work at the next safe point. */
  signal?: AbortSignal;
};
