import { z } from "zod";
import { DAY, MINUTE } from "../../base/units.js";
import { word } from "../../base/validate.js";
import { duration, integer, share } from "../values.js";

export const policySection = z
  .strictObject({
    trigger: word(["auto", "hot-or-empty", "always"]).default("auto"),
    hot: share.default(0.85),
    minPlanGain: share.default(0.02),
    maxMovesPerHour: integer(0, 100_000).default(20),
    cooldown: duration(0, 30 * DAY).default(5 * MINUTE),
    serviceCooldown: duration(0, 30 * DAY).default(30 * MINUTE),
    deployCooldown: duration(0, 30 * DAY).default(10 * MINUTE),
  })
  .prefault({});
