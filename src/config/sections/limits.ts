import { z } from "zod";
import { DAY, HOUR, MINUTE, SECOND } from "../../base/units.js";
import { word } from "../../base/validate.js";
import { expectation, isReadable, type LabelName, READERS } from "../../cluster/label-values.js";
import { duration, share } from "../values.js";

/** These govern `limits=auto` alone, which is itself the consent: no service has it unless the operator says so. */
export const limitsSection = z
  .strictObject({
    mode: word(["recommend", "enforce"]).default("enforce"),
    targets: word(["even", "alphar"]).default("even"),
    interval: duration(SECOND, HOUR).default(30 * SECOND),
    lapseAfter: duration(SECOND, DAY).default(2 * MINUTE),
    tolerance: share.default(0.25),
    cooldown: duration(0, DAY).default(10 * MINUTE),
  })
  .prefault({});

/** A value is kept as it was written, since it becomes a label, but is refused now if that label would be. */
function labelValue(name: LabelName): z.ZodOptional<z.ZodType<string>> {
  return z
    .union(
      [z.string(), z.number(), z.boolean(), z.array(z.union([z.string(), z.int()]))],
      `expected ${READERS[name].expected}`,
    )
    .transform((value) => String(value).trim())
    .refine((text) => isReadable(name, text), { error: ({ input }) => expectation(name, String(input)) })
    .optional();
}

/** The keys of a `services` rule that stand for limit labels. */
export const serviceLimitKeys = {
  cpuset: labelValue("cpuset"),
  cpuWeight: labelValue("cpu-weight"),
  memorySoft: labelValue("memory-soft"),
  "io.readBps": labelValue("io.read-bps"),
  "io.writeBps": labelValue("io.write-bps"),
  limits: labelValue("limits"),
  slo: labelValue("slo"),
};
