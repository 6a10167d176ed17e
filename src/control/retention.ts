import { retentionOf, type Settings } from "../config/settings.js";
import type { Store } from "../store/store.js";
import { askDaemon } from "./health-socket.js";

/** Deletes from every table what is past its retention. */
export function prune(store: Store, settings: Settings): void {
  store.tidy({ ...retentionOf(settings), spans: settings.spans.keep }, Date.now());
}

/** For a command that writes. A daemon that runs is left to it, since its settings may keep more than the command's. */
export async function pruneWithoutDaemon(store: Store, settings: Settings): Promise<void> {
  if (!(await askDaemon(settings.dataDir))) prune(store, settings);
}
