import { DAY, MINUTE } from "../base/units.js";
import type { Database } from "./database.js";

/** What the store does when this manager's clock is set back. */

/** A smaller step back misdates no sample by enough to matter. */
export const CLOCK_SLACK = MINUTE;

/** Samples from the future show that the clock was set back, so that old ones now look fresh. */
export function clockWentBack(database: Database, now: number): boolean {
  const newest = database.prepare<[], number | null>("SELECT max(at) FROM samples").pluck().get();
  return (newest ?? 0) > now + CLOCK_SLACK;
}

/** Drops the samples, whose ages are no longer known. Rollups stay: the clock may yet be put right. */
export function restartSamples(database: Database, now: number): void {
  const restart = database.transaction(() => {
    for (const table of ["samples", "sample_peaks", "waits", "flows", "pending_rollups"])
      database.exec(`DELETE FROM ${table}`);
    database.prepare("UPDATE nodes SET reported_at = min(reported_at, ?)").run(now - DAY);
  });
  restart.immediate();
}
