import { Malformed, Oversized } from "../span.js";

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

export const JSON_LIMITS = { depth: 64, values: 2_000_000 };

const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\,[]{}');

/** Parsed JSON can take 30 times the memory of its text, so its shape is measured first. */
function checkShape(bytes: Uint8Array): void {
  let [depth, values] = [0, 0];
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) {
      for (at++; at < bytes.length && bytes[at] !== QUOTE; at++) if (bytes[at] === BACKSLASH) at++;
    } else if (byte === COMMA) values++;
    else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) depth--;
    else if (byte === OPEN_LIST || byte === OPEN_OBJECT) {
      values++;
      if (++depth > JSON_LIMITS.depth) throw new Malformed(`it is nested more than ${JSON_LIMITS.depth} deep`);
    }
  }
  if (values > JSON_LIMITS.values) throw new Oversized(`it has more than ${JSON_LIMITS.values} JSON values`);
}

export function parseBody(bytes: Buffer): unknown {
  checkShape(bytes);
  try {
    return JSON.parse(bytes.toString("utf8").replace(/^\ufeff/, ""));
  } catch {
    throw new Malformed("it is not valid JSON");
  }
}
