import { messageOf } from "../base/errors.js";
import type { Settings } from "../config/settings.js";
import { pruneWithoutDaemon } from "../control/retention.js";
import { storeError } from "../store/database.js";
import { Store } from "../store/store.js";
import { note } from "./terminal.js";

/** Runs a command's work on the store. One that writes also prunes, so the database stays bounded without a daemon. */
export function withStore<T>(
  settings: Settings,
  access: "read" | "write",
  work: (store: Store) => T | Promise<T>,
): Promise<T> {
  return Store.using(settings.dataDir, access, async (store) => {
    try {
      return await work(store);
    } finally {
      if (access === "write")
        await pruneWithoutDaemon(store, settings).catch((error: unknown) =>
          note(`Old rows were not deleted. ${messageOf(storeError(error, store.database.name))}`),
        );
    }
  });
}
