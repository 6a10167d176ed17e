import { z } from "zod";
import { DAY, HOUR, MINUTE } from "../../base/units.js";
import { word } from "../../base/validate.js";
import { duration, integer, share } from "../values.js";

export const policySection = z
  .strictObject({
    trigger: word(["auto", "hot-or-empty", "always"]).default("auto"),
    hot: share.default(0.85),
    minRelief: share.default(0.03),
    lookBack: duration(0, 14 * DAY).default(DAY),
    minPlanGain: share.default(0.02),
    maxMovesPerHour: integer(0, 100_000).optional(),
    cooldown: duration(0, 30 * DAY).default(2 * MINUTE),
    serviceCooldown: duration(0, 30 * DAY).default(30 * MINUTE),
    returnCooldown: duration(0, 30 * DAY).default(HOUR),
    deployCooldown: duration(0, 30 * DAY).default(10 * MINUTE),
  })
  .prefault({});
