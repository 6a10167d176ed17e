import { z } from "zod";
import { formatBytes, parseByteRate } from "../../base/units.js";
import { expecting, word } from "../../base/validate.js";
import { windows } from "../values.js";

/** A number without a unit, such as 25, falls below this, and so is not taken for bytes. */
const LEAST_RATE = 16 * 1024;
const NO_LIMIT = /^\s*(0|none|off|unlimited)\s*$/i;
const RATE_ERROR = expecting(`a rate such as 25MB/s or 200Mbit/s, of at least ${formatBytes(LEAST_RATE)}/s`);

const rate = z.preprocess((value) => {
  if (typeof value !== "string") return value;
  return NO_LIMIT.test(value) ? undefined : (parseByteRate(value) ?? value);
}, z.number(RATE_ERROR).min(LEAST_RATE, RATE_ERROR).optional());

export const dataSection = z
  .strictObject({
    keep: word(["auto", "always", "never"]).default("auto"),
    rate: rate.optional(),
    windows: windows.default([]),
  })
  .prefault({});
