import { z } from "zod";
import { DAY, MINUTE } from "../../base/units.js";
import { duration, integer, windows } from "../values.js";

export const safetySection = z
  .strictObject({
    windows: windows.default([]),
    maxFailures: integer(1, 500).default(3),
    troubleWindow: duration(0, DAY).default(15 * MINUTE),
  })
  .prefault({});
