import type { Snapshot } from "../../cluster/snapshot.js";

/**
 * A cluster to practise on. The agent decides on `seen`, and is rewarded on `outcome`: the same tasks in the same
 * order and places, under the load that came next. Without one, load stays as it was.
 */
export type Scenario = { seen: Snapshot; outcome?: Snapshot };
