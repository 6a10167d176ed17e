import type { StoredPlan } from "./plans.js";
import type { Store } from "./store.js";

/** The last plan that was begun, if its run has not ended. Plans may have been proposed since. */
export function readStartedPlan({ database, plans }: Store): StoredPlan["plan"] | undefined {
  const id = database.prepare<[], number | null>("SELECT max(id) FROM plans WHERE status != 'proposed'").pluck().get();
  const stored = plans.find(id ?? 0);
  return stored?.status === "started" ? stored.plan : undefined;
}
