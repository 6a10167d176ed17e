import { z } from "zod";
import { reportSchema } from "../protocol/report.js";

/** Keeps the cost of a report in proportion to its size. Few bytes of JSON can make many objects, and many more faults. */

/** Over twice what the largest report of an agent holds, with 5,000 tasks and five limits on each. */
export const SHAPE_LIMITS = { containers: 200_000, values: 1_500_000 };

const [QUOTE, BACKSLASH, COMMA, BRACE, BRACKET] = Buffer.from('"\\,{[');

/** Counts without building anything. Whether the text is JSON at all is the parser's business. */
export function isTooIntricate(json: Buffer): boolean {
  let [containers, commas, inString] = [0, 0, false];
  for (let at = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === QUOTE) inString = !inString;
    else if (inString) at += Number(byte === BACKSLASH);
    else if (byte === COMMA) commas++;
    else if (byte === BRACE || byte === BRACKET) containers++;
  }
  return containers > SHAPE_LIMITS.containers || containers + commas > SHAPE_LIMITS.values;
}

type Issue = z.core.$ZodIssue;

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;
const under = (key: string | number, issue: Issue): Issue => ({ ...issue, path: [key, ...issue.path] });

/** The first fault in an item of any list. The schema alone would go on, and keep every fault of every item. */
function faultInLists(schema: z.core.$ZodType, value: unknown): Issue | undefined {
  if (!isObject(value)) return undefined;
  if (schema instanceof z.ZodOptional) return faultInLists(schema.unwrap(), value);
  if (schema instanceof z.ZodObject)
    for (const [key, field] of Object.entries<z.core.$ZodType>(schema.shape)) {
      const issue = faultInLists(field, value[key]);
      if (issue) return under(key, issue);
    }
  if (schema instanceof z.ZodArray && Array.isArray(value))
    for (const [index, item] of value.entries()) {
      const issue = faultInLists(schema.element, item) ?? z.safeParse(schema.element, item).error?.issues[0];
      if (issue) return under(index, issue);
    }
  return undefined;
}

export function parseReport(body: unknown): { report: z.output<typeof reportSchema> } | { issue: Issue } {
  const issue = faultInLists(reportSchema, body);
  if (issue) return { issue };
  const parsed = reportSchema.safeParse(body);
  return parsed.success ? { report: parsed.data } : { issue: parsed.error.issues[0]! };
}
