import { z } from "zod";
import { UserError } from "./errors.js";
import { readText } from "./files.js";
import { type JsonLimits, lineOf, parseJson } from "./json.js";
import { folded, GARBLED, isGarbled, suggestion } from "./text.js";
import { issueText, pathText } from "./validate.js";

/** A kind of JSON file that people save and edit, such as a snapshot. */
export type Format<T> = {
  name: string;
  schema: z.ZodType<T, unknown>;
  limits: JsonLimits & { bytes: number };
  cure: string;
};

type Schema = z.core.$ZodType;
type Refuse = (path: PropertyKey[], fault: string) => never;

/** Keys that are plainly for people. Any other that we do not know may have been meant to change the result. */
const NOTE_KEY = /^([_$#]|\/\/|x-)|^(comments?|notes?|remarks?|description)$/i;

/** The schema that is handed the written value, without its default or transform. */
function core(schema: Schema): Schema {
  if (schema instanceof z.ZodDefault || schema instanceof z.ZodOptional) return core(schema.unwrap());
  return schema instanceof z.ZodPipe && schema.in instanceof z.ZodObject ? schema.in : schema;
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function tidyObject(value: Record<string, unknown>, shape: z.ZodRawShape, path: PropertyKey[], refuse: Refuse): object {
  const keys = Object.keys(shape);
  const tidied: Record<string, unknown> = {};
  for (const written of Object.keys(value)) {
    const key = Object.hasOwn(shape, written) ? written : keys.find((known) => folded(known) === folded(written));
    // Exporters write null for a field that they do not have.
    if (value[written] === null || (key === undefined && NOTE_KEY.test(written))) continue;
    if (key === undefined) {
      const advice = suggestion(written, keys) || " To keep it as a note, start its name with x-.";
      refuse([...path, written], `${pathText([...path, written.slice(0, 60)])} is an unknown key.${advice}`);
    }
    if (key in tidied) refuse([...path, written], `${pathText([...path, key])} is given twice, in two spellings.`);
    tidied[key] = tidy(value[written], shape[key]!, [...path, key], refuse);
  }
  for (const key of keys) if (!(key in tidied)) tidy(undefined, shape[key]!, [...path, key], refuse);
  return tidied;
}

/** Respells keys as the schema has them, and stops at the first fault, where zod would gather a million. */
function tidy(value: unknown, schema: Schema, path: PropertyKey[], refuse: Refuse): unknown {
  const inner = core(schema);
  if (inner instanceof z.ZodObject && isObject(value)) return tidyObject(value, inner.shape, path, refuse);
  if (inner instanceof z.ZodArray && Array.isArray(value))
    return value.map((item, index) => tidy(item, inner.element, [...path, index], refuse));
  if (inner instanceof z.ZodRecord && isObject(value))
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, tidy(item, inner.valueType, [...path, key], refuse)]),
    );
  if (typeof value === "string" && isGarbled(value) && !(inner instanceof z.ZodUnknown))
    refuse(path, `${pathText(path)} ${GARBLED}.`);
  const issue = z.safeParse(schema, value).error?.issues[0];
  if (issue) refuse(path, value === undefined ? `${pathText(path)} is missing.` : `${issueText({ ...issue, path })}.`);
  return value;
}

/** Reads a file of one format. Keys may be in any letter case, but none is unknown or there twice. */
export function readDocument<T>(path: string, { name, schema, limits, cure }: Format<T>): T {
  const subject = `The ${name} ${path}`;
  const text = readText(path, name, limits.bytes);
  const refuse: Refuse = (at, fault) => {
    throw new UserError(`${subject} is malformed at line ${lineOf(text, at)}: ${fault.replace(/\?\.$/, "?")} ${cure}`);
  };
  const { data, error } = schema.safeParse(tidy(parseJson(text, subject, cure, limits), schema, [], refuse));
  return error ? refuse(error.issues[0]!.path, `${issueText(error.issues[0]!)}.`) : data;
}
