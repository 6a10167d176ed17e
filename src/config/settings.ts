import { validate as isSchedule } from "node-cron";
import { z } from "zod";
import { DAY, formatDuration, HOUR, MINUTE, parseDuration, parseSwitch, SECOND } from "../base/units.js";
import { parseNumber, spelled, word } from "../base/validate.js";
import { type GoalMix, GOALS } from "../cluster/scores.js";

/** Every setting, with its default. Durations become milliseconds. config/config.yaml explains each. */

export const PLANNER_NAMES = ["aco"] as const;
export type PlannerName = (typeof PLANNER_NAMES)[number];

function number(least: number, most: number): z.ZodType<number, unknown> {
  const error = `expected a number from ${least} to ${most}`;
  return spelled(parseNumber, z.number({ error }).min(least, { error }).max(most, { error }));
}

function integer(least: number, most: number): z.ZodType<number, unknown> {
  const error = `expected a whole number from ${least} to ${most}`;
  return spelled(parseNumber, z.int({ error }).min(least, { error }).max(most, { error }));
}

function duration(least: number, most: number): z.ZodType<number, unknown> {
  const error = `expected a duration with its unit, such as 90s or 5m, from ${formatDuration(least)} to ${formatDuration(most)}`;
  return z.preprocess(
    (value) => (typeof value === "string" || typeof value === "number" ? (parseDuration(String(value)) ?? "") : value),
    z.number({ error }).min(least, { error }).max(most, { error }),
  );
}

function parseShare(text: string): number | undefined {
  const percentage = text.trim().endsWith("%") ? parseNumber(text.trim().slice(0, -1)) : undefined;
  return percentage === undefined ? parseNumber(text) : percentage / 100;
}

function parseSeconds(text: string): number | undefined {
  const milliseconds = parseDuration(text);
  return parseNumber(text) ?? (milliseconds === undefined ? undefined : milliseconds / SECOND);
}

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

const SHARE_ERROR = "expected a share from 0 to 1, or a percentage such as 5%";
const share = spelled(parseShare, z.number(SHARE_ERROR).min(0, SHARE_ERROR).max(1, SHARE_ERROR));
const flag = z.preprocess(
  (value) => (typeof value === "string" || typeof value === "number" ? parseSwitch(String(value)) : value),
  z.boolean("expected true or false"),
);
const text = z.string("expected text").trim().min(1, "expected text");
const list = spelled(
  (entries) => entries.split(",").filter((entry) => entry.trim() !== ""),
  z.array(text, "expected a list"),
);
const seconds = spelled(parseSeconds, number(0.01, 3600));

const serviceRule = z
  .strictObject({
    name: text.optional(),
    stack: text.optional(),
    enable: flag.optional(),
    move: word(["overlap", "restart", "never"]).optional(),
    ignoreMounts: list.optional(),
    together: list.optional(),
    apart: list.optional(),
    prefer: word(["performance", "balanced", "cost"]).optional(),
  })
  .refine((rule) => rule.name !== undefined || rule.stack !== undefined, "expected a name or a stack pattern");

const nodeRule = z.strictObject({ name: text, enable: flag.optional(), price: number(0, 1e12).optional() });

export const settingsSchema = z.strictObject({
  dataDir: text.optional(),
  secretsDir: text.optional(),
  logLevel: word(["debug", "info", "warn", "error"]).default("info"),
  optIn: flag.default(false),
  sharedPaths: list
    .refine((paths) => paths.every((path) => path.startsWith("/")), "expected absolute paths")
    .default([]),
  services: z.array(serviceRule).default([]),
  nodes: z.array(nodeRule).default([]),
  plan: z
    .strictObject({
      planner: word(PLANNER_NAMES).default("aco"),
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
    .prefault({}),
  load: z
    .strictObject({
      window: duration(SECOND, 7 * DAY).default(30 * MINUTE),
      percentile: spelled((rank) => rank.replace(/^p|%$/i, ""), number(1, 100)).default(90),
      minHistory: duration(0, 7 * DAY).default(5 * MINUTE),
      staleAfter: duration(SECOND, DAY).default(3 * MINUTE),
    })
    .prefault({}),
  move: z
    .strictObject({
      timeout: duration(SECOND, 6 * HOUR).default(5 * MINUTE),
      settle: duration(0, HOUR).default(15 * SECOND),
    })
    .prefault({}),
  policy: z
    .strictObject({
      trigger: word(["auto", "hot-or-empty", "always"]).default("auto"),
      hot: share.default(0.85),
      minPlanGain: share.default(0.02),
      maxMovesPerHour: integer(0, 100_000).default(20),
      cooldown: duration(0, 30 * DAY).default(5 * MINUTE),
      serviceCooldown: duration(0, 30 * DAY).default(30 * MINUTE),
      deployCooldown: duration(0, 30 * DAY).default(10 * MINUTE),
    })
    .prefault({}),
  daemon: z
    .strictObject({
      mode: word(["recommend", "apply"]).default("recommend"),
      schedule: text.refine(isSchedule, 'expected a cron schedule such as "*/5 * * * *"').default("*/5 * * * *"),
      listen: text.default("0.0.0.0"),
    })
    .prefault({}),
  agent: z
    .strictObject({
      port: integer(1, 65_535).default(7947),
      interval: duration(200, 10 * MINUTE).default(10 * SECOND),
      source: word(["auto", "cgroup", "docker-stats"]).default("auto"),
      managers: list.default([]),
      hostRoot: text.default("/"),
    })
    .prefault({}),
  retention: z
    .strictObject({
      samples: duration(MINUTE, 30 * DAY).default(3 * HOUR),
      rollups: duration(HOUR, 3650 * DAY).default(14 * DAY),
      history: duration(HOUR, 3650 * DAY).default(90 * DAY),
    })
    .prefault({}),
});

export type ServiceRule = z.output<typeof serviceRule>;
export type NodeRule = z.output<typeof nodeRule>;
export type Settings = z.output<typeof settingsSchema> & {
  dataDir: string;
  secretsDir: string;
};

/** Planning needs the samples of its whole window, however short their retention is set. */
export function retentionOf({ retention, load }: Settings): Settings["retention"] {
  return { ...retention, samples: Math.max(retention.samples, load.window) };
}
