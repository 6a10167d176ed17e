import { matchesPattern } from "../../base/text.js";
import { DAY, formatDuration } from "../../base/units.js";
import { eventsOf, readTimeline, type Timeline } from "../../control/timeline.js";
import { Store } from "../../store/store.js";
import type { Run } from "../command.js";
import { durationFlag } from "../flag-values.js";
import { table } from "../render/table.js";
import { printResult } from "../terminal.js";

/** As 2027-01-04 03:00:00, in the local time zone. */
const localTime = (at: number): string => new Date(at).toLocaleString("sv");

function about(pattern: string, { plans, moves, limits, actions }: Timeline): Timeline {
  const fits = (name: string): boolean => matchesPattern(pattern, name);
  const names = ({ message }: { message: string }): boolean => message.split(/[\s,:;]+|\.$/).some(fits);
  return {
    plans: plans.filter(({ services }) => services.some(fits)),
    moves: moves.filter(({ service }) => fits(service)),
    limits: limits.filter(names),
    actions: actions.filter((event) => (event.subject === undefined ? names(event) : fits(event.subject))),
  };
}

export const run: Run = async ({ settings, format, text, has }) => {
  const span = durationFlag("since", text("since")) ?? 7 * DAY;
  const all = await Store.using(settings.dataDir, "read", (store) =>
    readTimeline(store, { from: Date.now() - span, proposed: has("all") }),
  );
  const pattern = text("service");
  const timeline = pattern === undefined ? all : about(pattern, all);
  const rows = eventsOf(timeline).map(({ at, what, detail }) => [localTime(at), what, detail]);
  const hint = has("all") ? "" : " --all adds the plans that were not carried out.";
  const nothing = `Nothing in ${settings.dataDir} for the last ${formatDuration(span)}.${hint}`;
  printResult(format, timeline, rows.length > 0 ? table(["WHEN", "WHAT", "DETAIL"], rows, ["DETAIL"]) : [nothing]);
};
