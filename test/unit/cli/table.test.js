import { expect, test } from "vitest";
import { table, wrap } from "../../../src/cli/render/table.js";

test("wide characters and accents keep the columns in line", () => {
  const rows = ["日本語", "cafe\u0301", "🐳"].map((name) => [name, "1"]);
  expect(table(["NAME", "N"], rows)).toEqual(["NAME    N", "日本語  1", "cafe\u0301    1", "🐳      1"]);
});

test("text is wrapped by its width on the screen, and no name is cut", () => {
  expect(wrap("日本語 日本語 a_very_long_service", 10)).toEqual(["日本語", "日本語", "a_very_long_service"]);
});

test("an escape in a wrapped name stays text", () => {
  expect(wrap("a\u001b[31m b c", 8)).toEqual(["a\ufffd[31m b", "c"]);
});
