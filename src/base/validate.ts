import { z } from "zod";
import { UserError } from "./errors.js";
import { unitDoubt } from "./units.js";

/** One of some lower-case words, in any letter case. */
export function word<const Words extends readonly [string, ...string[]]>(
  words: Words,
): z.ZodType<Words[number], unknown> {
  return z.preprocess(
    (value) => (typeof value === "string" ? value.trim().toLowerCase() : value),
    z.enum(words, { error: `expected one of ${words.join(", ")}` }),
  );
}

/** `schema`, after `parse` has had its chance at a value that was written as text. */
export function spelled<T>(parse: (text: string) => unknown, schema: z.ZodType<T>): z.ZodType<T, unknown> {
  return z.preprocess((value) => (typeof value === "string" ? (parse(value) ?? value) : value), schema);
}

export function parseNumber(text: string): number | undefined {
  return /^\s*[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?\s*$/i.test(text) ? Number(text) : undefined;
}

/** The error of a number that may be written with a unit. It names the doubt where the text has two meanings. */
export function expecting(what: string): { error: (issue: { input?: unknown }) => string } {
  return {
    error: ({ input }) => {
      if (input === undefined) return "received undefined";
      return (typeof input === "string" && unitDoubt(input)) || `expected ${what}`;
    },
  };
}

export const firstVersion = spelled(parseNumber, z.literal(1, "expected 1, the only version that this release reads"));

/** A name or an id. An exporter may have taken it for a number. */
export const identifier = z.preprocess(
  (value) => (Number.isSafeInteger(value) ? String(value) : value),
  z.string().trim().min(1).max(1024),
);

export function pathText(path: readonly PropertyKey[]): string {
  return path
    .map((key, index) => (typeof key === "number" ? `[${key}]` : `${index ? "." : ""}${String(key)}`))
    .join("");
}

export function issueText(issue: z.core.$ZodIssue): string {
  const fault = issue.message.replace(/^Invalid input: /, "").replace(/^[A-Z]/, (first) => first.toLowerCase());
  if (issue.path.length === 0) return fault;
  return `${pathText(issue.path)}${fault.endsWith("received undefined") ? " is missing" : `: ${fault}`}`;
}

/** Parses outside input, or fails in one line: "SUBJECT is malformed: the first fault. CURE". */
export function validate<T>(schema: z.ZodType<T>, input: unknown, subject: string, cure: string): T {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  throw new UserError(`${subject} is malformed: ${issueText(result.error.issues[0]!)}. ${cure}`);
}
