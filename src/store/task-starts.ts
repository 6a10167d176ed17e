import type { TaskStart } from "../protocol/report.js";
import type { Database } from "./database.js";

/** Past this, those that were seen longest ago are deleted. */
const MOST_STARTS = 200_000;

/** The most that any of a service's tasks held, of those whose start was watched and of the others. */
export type StartPeaks = { watched?: number; unwatched?: number };

/** An agent that restarts knows less of a task than the one that watched it start, so that one's figure stays. */
export function saveStarts(database: Database, starts: readonly TaskStart[], at: number): void {
  const save = database.prepare(
    `INSERT INTO task_starts VALUES (@taskId, @service, @at, @peak, @watched)
     ON CONFLICT DO UPDATE SET seen_at = @at, peak = iif(watched > @watched, peak, max(peak, @peak))`,
  );
  for (const start of starts) save.run({ ...start, at, watched: Number(start.watched) });
}

/** By service, of the tasks that were seen after `from` or that are among `running`. */
export function readStartPeaks(database: Database, from: number, running: readonly string[]): Map<string, StartPeaks> {
  const rows = database
    .prepare<[number, string], [string, number, number]>(
      `SELECT service, watched, max(peak) FROM task_starts
       WHERE seen_at > ? OR task_id IN (SELECT value FROM json_each(?)) GROUP BY 1, 2`,
    )
    .raw()
    .all(from, JSON.stringify(running));
  const peaks = new Map<string, StartPeaks>();
  for (const [service, watched, peak] of rows)
    peaks.set(service, { ...peaks.get(service), [watched ? "watched" : "unwatched"]: peak });
  return peaks;
}

export function expireStarts(database: Database, before: number): void {
  const crowded = database
    .prepare<[number], number>("SELECT seen_at FROM task_starts ORDER BY seen_at DESC LIMIT 1 OFFSET ?")
    .pluck()
    .get(MOST_STARTS);
  database.prepare("DELETE FROM task_starts WHERE seen_at <= ?").run(Math.max(before, crowded ?? 0));
}
