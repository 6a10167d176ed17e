import { messageOf, UserError } from "../../base/errors.js";
import { matchesPattern, suggestion } from "../../base/text.js";
import { DAY, formatDuration, SECOND } from "../../base/units.js";
import type { Activity } from "../../cluster/activity.js";
import { eventsOf, readTimeline } from "../../control/timeline.js";
import { about } from "../../control/timeline-about.js";
import { readEverything, readSeen } from "../../control/watch/recorder.js";
import { ActivityWatch } from "../../docker/activity.js";
import { connectDocker } from "../../docker/client.js";
import { Store } from "../../store/store.js";
import type { Run } from "../command.js";
import { durationFlag } from "../flag-values.js";
import { table } from "../render/table.js";
import { note, printResult, progress } from "../terminal.js";

/** History is most wanted when the swarm is unwell, so it does not wait long for one. */
const DOCKER_DEADLINE = 5 * SECOND;

/** As 2027-01-04 03:00:00, in the local time zone. */
const localTime = (at: number): string => new Date(at).toLocaleString("sv");

async function lookAtSwarm(): Promise<Activity | undefined> {
  try {
    return await readEverything(new ActivityWatch(await connectDocker({ timeoutMs: DOCKER_DEADLINE })).read);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    progress(`Showing only what is recorded. ${messageOf(error)}`);
    return undefined;
  }
}

/** A service that has been removed still has a history, so every name that was ever recorded counts. */
function noteTypo(pattern: string, store: Store, activity: Activity | undefined): void {
  const services = activity?.services ?? Object.values(readSeen(store).services);
  const known = [...services.map(({ name }) => name), ...store.events.subjects()];
  const guess = known.some((name) => matchesPattern(pattern, name)) ? "" : suggestion(pattern, known);
  if (guess !== "") note(`No service is named ${pattern}.${guess}`);
}

export const run: Run = async ({ settings, format, text, has }) => {
  const span = durationFlag("since", text("since")) ?? 7 * DAY;
  const pattern = text("service");
  const activity = await lookAtSwarm();
  const { timeline, events } = await Store.using(settings.dataDir, "read", (store) => {
    const all = readTimeline(store, { from: Date.now() - span, proposed: has("all") }, activity);
    const chosen = pattern === undefined ? all : about(pattern, all);
    const lines = eventsOf(chosen, has("all"));
    if (pattern !== undefined && lines.length === 0) noteTypo(pattern, store, activity);
    return { timeline: chosen, events: lines };
  });
  const rows = events.map(({ at, what, detail }) => [localTime(at), what, detail]);
  const hint = has("all") ? "" : " --all adds the plans that were not carried out.";
  const nothing = `Nothing${pattern === undefined ? "" : ` of ${pattern}`} in ${settings.dataDir} for the last ${formatDuration(span)}.${hint}`;
  printResult(format, timeline, rows.length > 0 ? table(["WHEN", "WHAT", "DETAIL"], rows, ["DETAIL"]) : [nothing]);
};
