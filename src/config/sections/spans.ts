import { z } from "zod";
import { DAY, HOUR, MINUTE, SECOND } from "../../base/units.js";
import { spelled } from "../../base/validate.js";
import { duration, flag, integer, list, text } from "../values.js";

const HEALTH_CHECKS = ["*/health", "*/healthz", "*/healthcheck", "*/livez", "*/readyz", "*/ping", "*/metrics"];

/** A variable spells the map as "checkout=shop_pay,web=shop_web". */
function parsePairs(pairs: string): Record<string, string> | undefined {
  const entries = pairs.split(",").map((pair) => pair.split("=").map((side) => side.trim()));
  return entries.every((entry) => entry.length === 2) ? Object.fromEntries(entries) : undefined;
}

export const spansSection = z
  .strictObject({
    receive: flag.default(true),
    // Not 4318 or 9411, which a collector on the same manager may need.
    port: integer(1, 65_535).default(7948),
    tls: flag.default(false),
    maxPerSecond: integer(1, 10_000_000).default(50_000),
    wait: duration(SECOND, 10 * MINUTE).default(15 * SECOND),
    ignore: list.default(HEALTH_CHECKS),
    names: spelled(parsePairs, z.record(z.string(), text, "expected trace names, each with its service")).default({}),
    keep: duration(HOUR, 365 * DAY).default(7 * DAY),
  })
  .prefault({});
