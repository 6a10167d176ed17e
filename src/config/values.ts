import { z } from "zod";
import { formatDuration, parseDuration, parseSwitch, SECOND } from "../base/units.js";
import { expecting, parseNumber, spelled } from "../base/validate.js";
import { parseTimeWindows, WINDOW_FORM } from "./time-windows.js";

/** The kinds of value that a setting takes. Each may come as text, from a flag or a variable. */

export function number(least: number, most: number): z.ZodType<number, unknown> {
  const { error } = expecting(`a number from ${least} to ${most}`);
  return spelled(parseNumber, z.number({ error }).min(least, { error }).max(most, { error }));
}

export function integer(least: number, most: number): z.ZodType<number, unknown> {
  const { error } = expecting(`a whole number from ${least} to ${most}`);
  return spelled(parseNumber, z.int({ error }).min(least, { error }).max(most, { error }));
}

export function duration(least: number, most: number): z.ZodType<number, unknown> {
  const { error } = expecting(
    `a duration with its unit, such as 90s or 5m, from ${formatDuration(least)} to ${formatDuration(most)}`,
  );
  return z.preprocess(
    (value) =>
      typeof value === "string" || typeof value === "number" ? (parseDuration(String(value)) ?? String(value)) : value,
    z.number({ error }).min(least, { error }).max(most, { error }),
  );
}

function parseShare(text: string): number | undefined {
  const percentage = text.trim().endsWith("%") ? parseNumber(text.trim().slice(0, -1)) : undefined;
  return percentage === undefined ? parseNumber(text) : percentage / 100;
}

function parseSeconds(text: string): number | undefined {
  const milliseconds = parseDuration(text);
  return parseNumber(text) ?? (milliseconds === undefined ? undefined : milliseconds / SECOND);
}

const SHARE_ERROR = expecting("a share from 0 to 1, or a percentage with its sign, such as 5%");
export const share = spelled(parseShare, z.number(SHARE_ERROR).min(0, SHARE_ERROR).max(1, SHARE_ERROR));
export const flag = z.preprocess(
  (value) => (typeof value === "string" || typeof value === "number" ? parseSwitch(String(value)) : value),
  z.boolean("expected true or false"),
);
export const text = z.string("expected text").trim().min(1, "expected text");
export const list = spelled(
  (entries) => entries.split(",").filter((entry) => entry.trim() !== ""),
  z.array(text, "expected a list"),
);
export const seconds = spelled(parseSeconds, number(0.01, 3600));
export const windows = z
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
export const absolutePaths = list.refine(
  (paths) => paths.every((path) => path.startsWith("/")),
  "expected absolute paths",
);
