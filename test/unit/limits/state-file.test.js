import { expect, test, vi } from "vitest";
import { StateFile } from "../../../src/agent/limits/state.js";
import { scratch } from "../../support/cli.js";

const STATE = { originals: { c1: { cpuset: { kind: "cpuset", value: "0-3" } } } };

function opened(content) {
  const { folder, write } = scratch();
  if (content !== undefined) write("limits-n1.json", content);
  const warn = vi.fn();
  return { file: new StateFile(folder, "n1", { warn }), warn };
}

test("a file that an editor gave a byte order mark keeps its original values", () => {
  expect(opened(`\ufeff${JSON.stringify(STATE)}`).file.read()).toEqual(STATE);
});

test("a damaged file holds nothing, and says so once", () => {
  const { file, warn } = opened(JSON.stringify(STATE).slice(0, 30));
  expect([file.read(), file.read()]).toEqual([{ originals: {} }, { originals: {} }]);
  expect(warn.mock.calls).toEqual([[{}, expect.stringMatching(/limits-n1\.json is not valid JSON at line 1/)]]);
});

test("a missing file is no fault", () => {
  const { file, warn } = opened();
  expect(file.read()).toEqual({ originals: {} });
  expect(warn).not.toHaveBeenCalled();
});
