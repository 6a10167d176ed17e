import { parseSwitch } from "../../base/units.js";
import { kindNamed, Malformed, type SpanKind } from "../span.js";

/** Checks for the few fields that are read. A schema library would copy every span, which triples the cost. */

export type Fields = Record<string, unknown>;

export function isObject(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

const NOTHING: Fields = Object.freeze({});

export function objectAt(value: unknown, field: string): Fields {
  if (value === undefined || value === null) return NOTHING;
  if (isObject(value)) return value;
  throw new Malformed(`${field} is not an object`);
}

export function objectsAt(value: unknown, field: string): Fields[] {
  if (value === undefined || value === null) return [];
  if (Array.isArray(value) && value.every(isObject)) return value;
  throw new Malformed(`${field} is not a list of objects`);
}

export function textAt(value: unknown, field: string): string | undefined {
  if (value === undefined || value === null || value === "") return undefined;
  if (typeof value === "string") return value;
  throw new Malformed(`${field} is not text`);
}

/** 64-bit numbers come as text too. The result is divided by `perUnit`. */
export function numberAt(value: unknown, field: string, perUnit = 1): number | undefined {
  if (value === undefined || value === null) return undefined;
  const number = typeof value === "string" && value.trim() !== "" ? Number(value) : value;
  if (typeof number === "number" && Number.isFinite(number)) return number / perUnit;
  throw new Malformed(`${field} is not a number`);
}

/** The kind decides who called whom, so one that cannot be read is not passed over. */
export function kindAt(value: unknown): SpanKind {
  const kind = kindNamed(textAt(value, "kind"));
  if (kind === undefined) throw new Malformed("kind is not server, client, producer, consumer or internal");
  return kind;
}

export function flagAt(value: unknown, field: string): boolean {
  if (value === undefined || value === null) return false;
  const flag = typeof value === "string" || typeof value === "number" ? parseSwitch(String(value)) : value;
  if (typeof flag === "boolean") return flag;
  throw new Malformed(`${field} is neither true nor false`);
}
