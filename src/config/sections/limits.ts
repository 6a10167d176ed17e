import { z } from "zod";
import { DAY, HOUR, MINUTE, SECOND } from "../../base/units.js";
import { word } from "../../base/validate.js";
import { LIMIT_READERS, meansNone, MODE_READER, SLO_READER } from "../../cluster/limits.js";
import { duration, share } from "../values.js";

/** These govern learned limits alone: fixed ones need no config. */
export const limitsSection = z
  .strictObject({
    mode: word(["recommend", "enforce"]).default("recommend"),
    interval: duration(SECOND, HOUR).default(30 * SECOND),
    lapseAfter: duration(SECOND, DAY).default(2 * MINUTE),
    tolerance: share.default(0.25),
    cooldown: duration(0, DAY).default(10 * MINUTE),
  })
  .prefault({});

/** A value is kept as it was written, since it becomes a label, but is refused now if that label would be. */
function labelValue(reader: { expected: string; parse: (text: string) => unknown }): z.ZodOptional<z.ZodType<string>> {
  const error = `expected ${reader.expected}`;
  const isReadable = (text: string): boolean => meansNone(text) || reader.parse(text) !== undefined;
  return z
    .union([z.string(), z.number(), z.boolean(), z.array(z.int())], error)
    .transform((value) => String(value).trim())
    .refine(isReadable, error)
    .optional();
}

/** The keys of a `services` rule that stand for limit labels. */
export const serviceLimitKeys = {
  cpuset: labelValue(LIMIT_READERS.cpuset),
  cpuWeight: labelValue(LIMIT_READERS.cpuWeight),
  memorySoft: labelValue(LIMIT_READERS.memory),
  "io.readBps": labelValue(LIMIT_READERS.readBps),
  "io.writeBps": labelValue(LIMIT_READERS.writeBps),
  limits: labelValue(MODE_READER),
  slo: labelValue(SLO_READER),
};
