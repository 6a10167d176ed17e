import { z } from "zod";
import { DAY, MINUTE } from "../../base/units.js";
import { parseTimeWindow } from "../time-windows.js";
import { duration, integer, list } from "../values.js";

const windows = list
  .refine((texts) => texts.every((text) => parseTimeWindow(text)), 'expected windows such as "Mon-Fri 22:00-06:00"')
  .transform((texts) => texts.map((text) => parseTimeWindow(text)!));

export const safetySection = z
  .strictObject({
    windows: windows.default([]),
    maxFailures: integer(1, 500).default(3),
    troubleWindow: duration(0, DAY).default(15 * MINUTE),
  })
  .prefault({});
