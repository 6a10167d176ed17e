import fc from "fast-check";
import { expect, test } from "vitest";
import { matchesPattern, printable, safeJson } from "../../../src/base/text.js";

test.each(["\u001b", "\r", "\u007f", "\u009b", "\u202e", "\u200f", "\u061c", "\u2066", "\u2028"])(
  "character %# stays text in JSON and on the terminal",
  (character) => {
    const value = { [`a${character}`]: `b${character}` };
    expect(safeJson(value, 2)).toMatch(/^[ -~\n]+$/);
    expect(JSON.parse(safeJson(value, 2))).toEqual(value);
    expect(printable(`a${character}`)).toBe("a\ufffd");
  },
);

test("safe JSON parses to the text that it was made from", () => {
  fc.assert(fc.property(fc.string({ unit: "binary" }), (text) => JSON.parse(safeJson(text)) === text));
});

test("only the star is special in a pattern, and Unicode forms are one", () => {
  expect(matchesPattern("!shop_db", "shop_web")).toBe(false);
  expect(matchesPattern("!a\\*", "!a\\b")).toBe(true);
  expect(matchesPattern("cafe\u0301*", "CAF\u00c9_web")).toBe(true);
});
