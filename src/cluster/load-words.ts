import { formatDuration, SECOND } from "../base/units.js";
import type { Snapshot } from "./snapshot.js";

/** How every screen names the window of the load that it shows. */

export type PlanningWindow = NonNullable<Snapshot["window"]>;

export function planningLoad({ percentile, seconds }: PlanningWindow): string {
  return `the p${percentile} of each task over up to ${formatDuration(seconds * SECOND)}, added up`;
}

export function latestLoad(planning: PlanningWindow): string {
  return `This is the latest sample. Plans, the dashboard and /metrics go by ${planningLoad(planning)}.`;
}

/** `step` is in milliseconds. */
export function meanLoad(step: number): string {
  return `Each point is a node's mean over ${formatDuration(step)}, so it is often below the figure that plans go by, which adds up peaks.`;
}
