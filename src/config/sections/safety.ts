import { z } from "zod";
import { DAY, MINUTE } from "../../base/units.js";
import { parseTimeWindows, WINDOW_FORM } from "../time-windows.js";
import { duration, integer } from "../values.js";

const windows = z
  .preprocess(
    (value) => (typeof value === "string" ? [value].filter((text) => text.trim() !== "") : value),
    z.array(z.string(WINDOW_FORM), WINDOW_FORM),
  )
  .transform((texts, context) =>
    texts.flatMap((text) => {
      const read = parseTimeWindows(text);
      if ("fault" in read) context.addIssue({ code: "custom", message: read.fault });
      return "fault" in read ? [] : read;
    }),
  );

export const safetySection = z
  .strictObject({
    windows: windows.default([]),
    maxFailures: integer(1, 500).default(3),
    troubleWindow: duration(0, DAY).default(15 * MINUTE),
  })
  .prefault({});
