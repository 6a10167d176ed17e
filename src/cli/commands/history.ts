import { matchesPattern, percent, plural } from "../../base/text.js";
import { DAY, formatDuration } from "../../base/units.js";
import { type History, type PlanEntry, readHistory } from "../../store/history.js";
import { Store } from "../../store/store.js";
import type { Run } from "../command.js";
import { durationFlag } from "../flag-values.js";
import { table } from "../render/table.js";
import { printResult } from "../terminal.js";

/** As 2027-01-04 03:00:00, in the local time zone. */
const localTime = (at: number): string => new Date(at).toLocaleString("sv");

function describePlan({ author, status, goal, moves, verdict, predictedGain, measuredGain }: PlanEntry): string {
  if (moves === 0) return `${verdict}, by ${author}`;
  const measured = measuredGain === undefined ? "not measured" : `${percent(measuredGain)} measured`;
  const gains = `${percent(predictedGain)} predicted${status === "proposed" ? "" : `, ${measured}`}`;
  return `${plural(moves, "move")} for ${goal}, by ${author}, ${status}. Gain: ${gains}.`;
}

function render({ plans, moves }: History): string[] {
  const events = [
    ...plans.map((plan) => ({ at: plan.at, what: `plan ${plan.id}`, detail: describePlan(plan) })),
    ...moves.map(({ at, ok, message, reason, milliseconds }) => ({
      at,
      what: ok ? "move" : "FAILED",
      detail: `${message} Took ${formatDuration(milliseconds)}.${reason === undefined ? "" : ` Why: ${reason}.`}`,
    })),
  ];
  const rows = events.sort((a, b) => a.at - b.at).map(({ at, what, detail }) => [localTime(at), what, detail]);
  return rows.length === 0 ? [] : table(["WHEN", "WHAT", "DETAIL"], rows, ["DETAIL"]);
}

export const run: Run = async ({ settings, format, text, has }) => {
  const span = durationFlag("since", text("since")) ?? 7 * DAY;
  const pattern = text("service");
  const concerns = (services: string[]): boolean =>
    pattern === undefined || services.some((name) => matchesPattern(pattern, name));
  const history = await Store.using(settings.dataDir, "read", ({ database }) => {
    const { plans, moves } = readHistory(database, { from: Date.now() - span, proposed: has("all") });
    return {
      plans: plans.filter((plan) => concerns(plan.services)),
      moves: moves.filter((move) => concerns([move.service])),
    };
  });
  const lines = render(history);
  const nothing = `Nothing in ${settings.dataDir} for the last ${formatDuration(span)}.${has("all") ? "" : " --all adds the plans that were not carried out."}`;
  printResult(format, history, lines.length > 0 ? lines : [nothing]);
};
