import { validate as isSchedule } from "node-cron";
import { z } from "zod";
import { DAY, HOUR, MINUTE, SECOND } from "../base/units.js";
import { spelled, word } from "../base/validate.js";
import { READERS } from "../cluster/label-values.js";
import { dataSection } from "./sections/data.js";
import { limitsSection, serviceLimitKeys } from "./sections/limits.js";
import { notifySection } from "./sections/notify.js";
import { planSection } from "./sections/plan.js";
import { policySection } from "./sections/policy.js";
import { safetySection } from "./sections/safety.js";
import { spansSection } from "./sections/spans.js";
import { absolutePaths, duration, flag, integer, list, number, text } from "./values.js";

/** Every setting, with its default. Durations become milliseconds. config/config.yaml explains each. */

const serviceRule = z
  .strictObject({
    name: text.optional(),
    stack: text.optional(),
    enable: flag.optional(),
    move: word(["overlap", "restart", "with-data", "never"]).optional(),
    moveBinds: absolutePaths.optional(),
    ignoreMounts: list.optional(),
    together: list.optional(),
    apart: list.optional(),
    prefer: spelled(READERS.prefer.parse, word(["performance", "balanced", "cost"])).optional(),
    ...serviceLimitKeys,
  })
  .refine((rule) => rule.name !== undefined || rule.stack !== undefined, "expected a name or a stack pattern");

const nodeRule = z.strictObject({
  name: text,
  enable: flag.optional(),
  price: spelled(READERS.price.parse, number(0, 1e12)).optional(),
});

export const settingsSchema = z.strictObject({
  dataDir: text.optional(),
  secretsDir: text.optional(),
  logLevel: word(["debug", "info", "warn", "error"]).default("info"),
  nodeImage: text.default("node:22-slim"),
  optIn: flag.default(false),
  sharedPaths: absolutePaths.default([]),
  services: z.array(serviceRule, "expected a list of rules, such as [{ name: shop_web, move: never }]").default([]),
  nodes: z.array(nodeRule, "expected a list of rules, such as [{ name: node1, enable: false }]").default([]),
  notify: notifySection,
  plan: planSection,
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
  policy: policySection,
  daemon: z
    .strictObject({
      mode: word(["recommend", "apply"]).default("recommend"),
      schedule: text.refine(isSchedule, 'expected a cron schedule such as "*/5 * * * *"').default("*/5 * * * *"),
      listen: text.default("0.0.0.0"),
    })
    .prefault({}),
  dashboard: z
    .strictObject({
      enable: flag.default(true),
      listen: text.default("127.0.0.1"),
      port: integer(0, 65_535).default(7949),
    })
    .prefault({}),
  agent: z
    .strictObject({
      port: integer(1, 65_535).default(7947),
      interval: duration(200, 10 * MINUTE).default(10 * SECOND),
      source: word(["auto", "cgroup", "docker-stats"]).default("auto"),
      flows: flag.default(true),
      managers: list.default([]),
      hostRoot: text.default("/"),
    })
    .prefault({}),
  safety: safetySection,
  data: dataSection,
  limits: limitsSection,
  spans: spansSection,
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
  /** `modelDir` holds the models that `train` made from this swarm's history. */
  plan: { modelDir?: string };
};

/** Planning needs the samples of its whole window, however short their retention is set. */
export function retentionOf({ retention, load }: Settings): Settings["retention"] {
  return { ...retention, samples: Math.max(retention.samples, load.window) };
}
