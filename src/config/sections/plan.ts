import { z } from "zod";
import { DAY, HOUR, SECOND } from "../../base/units.js";
import { spelled } from "../../base/validate.js";
import { type GoalMix, GOALS } from "../../cluster/scores.js";
import { duration, flag, integer, list, number, seconds, share } from "../values.js";

export const PLANNER_NAMES = ["aco", "rl", "ceas", "genetic"] as const;
export type PlannerName = (typeof PLANNER_NAMES)[number];
/** The whole portfolio, one method, or several with commas between them. */
export type PlannerChoice = "auto" | PlannerName | `${PlannerName},${string}`;

function isChoice(names: string[]): boolean {
  const known = (name: string): boolean => PLANNER_NAMES.some((planner) => planner === name);
  return names.join() === "auto" || (names.length > 0 && names.every(known));
}

const PLANNER_ERROR = `expected auto, one of ${PLANNER_NAMES.join(", ")}, or several such as rl,aco`;
const planner: z.ZodType<PlannerChoice, unknown> = spelled(
  (text) => text.split(","),
  z.array(z.string(PLANNER_ERROR).trim().toLowerCase(), PLANNER_ERROR),
)
  .transform((names) => [...new Set(names)].filter((name) => name !== ""))
  .refine(isChoice, PLANNER_ERROR)
  .transform((names) => names.join() as PlannerChoice);

/** "balance" or "balance=2,traffic=1". */
function parseGoals(text: string): Record<string, unknown> {
  const terms = text.split(",").map((term) => term.split(/[=:]/));
  return Object.fromEntries(terms.map(([goal = "", weight = "1"]) => [goal, weight]));
}

const GOAL_ERROR = `expected one of ${GOALS.join(", ")}, or a mix such as balance=2,traffic=1`;
const goal: z.ZodType<GoalMix, unknown> = spelled(parseGoals, z.record(z.string(), number(0, 1e6), GOAL_ERROR))
  .transform((mix) => Object.entries(mix).map(([name, weight]) => [name.trim().toLowerCase(), weight] as const))
  .refine((terms) => terms.every(([name]) => GOALS.some((known) => known === name)), GOAL_ERROR)
  .refine((terms) => terms.some(([, weight]) => weight > 0), GOAL_ERROR)
  .transform((terms) => Object.fromEntries(terms));

export const planSection = z
  .strictObject({
    planner: planner.default("auto"),
    goal: goal.default({ balance: 1 }),
    maxMoves: integer(0, 100_000).default(10),
    minGain: share.optional(),
    timeLimit: seconds.default(5),
    seed: integer(0, 2 ** 32).default(1),
    iterations: integer(1, 1e9).optional(),
    polish: flag.default(true),
    allowRestart: list.default([]),
    maxAge: duration(SECOND, 30 * DAY).default(HOUR),
  })
  .prefault({});
