import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** What a release stored and showed, as test/fixtures/README.md describes. */
export function release(version) {
  const path = (name) => fileURLToPath(new URL(`../fixtures/${version}/${name}`, import.meta.url));
  return { path, json: (name) => JSON.parse(readFileSync(path(name), "utf8")) };
}

/** The path of each key, such as `moves[].task`. */
export function keysIn(value, path = "") {
  if (typeof value !== "object" || value === null) return [];
  if (Array.isArray(value)) return [...new Set(value.flatMap((item) => keysIn(item, `${path}[]`)))];
  return Object.entries(value).flatMap(([key, inner]) => [`${path}.${key}`, ...keysIn(inner, `${path}.${key}`)]);
}
