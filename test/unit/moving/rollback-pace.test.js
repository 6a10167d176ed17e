import { expect, test } from "vitest";
import { ownerSpec } from "../../../dist/cluster/specs.js";
import { atRollbackPace, delaysOf, isRollingBack } from "../../../dist/control/actions/rollback/pace.js";

const settings = { FailureAction: "pause", Monitor: 1e8, MaxFailureRatio: 0 };
const earlier = {
  Name: "web",
  Labels: {},
  TaskTemplate: { Placement: {} },
  UpdateConfig: { ...settings, Parallelism: 1, Delay: 6e11, Order: "stop-first" },
  RollbackConfig: { ...settings, Parallelism: 0, Order: "start-first" },
};
const task = (createdAt, state = "running") => ({ createdAt, state, desiredState: "running" });

/** The engine leaves a delay of 0 out of what it gives back. */
const readBack = (spec) =>
  JSON.parse(JSON.stringify(spec, (key, value) => (key === "Delay" ? value || undefined : value)));
const spec = readBack(atRollbackPace(earlier, [task(1)]));

test("rollback_config stands in for update_config, which comes back exactly", () => {
  expect(spec.UpdateConfig).toEqual(earlier.RollbackConfig);
  expect(ownerSpec(spec)).toEqual(earlier);
});

test("the delays of a rollback are those between its batches", () => {
  expect(delaysOf(earlier, 5)).toBe(0);
  expect(delaysOf({ ...earlier, RollbackConfig: { Parallelism: 2, Delay: 1e9 } }, 5)).toBe(2000);
});

test("a rollback keeps its settings until its tasks serve, or a user updates the service", async () => {
  const lasts = (tasks, more) =>
    isRollingBack({ tasks: async () => tasks }, { spec, previousSpec: earlier, updateState: "updating", ...more });
  const midway = [task(1), task(2, "starting")];
  expect(await lasts(midway)).toBe(true);
  expect(await lasts([task(2)])).toBe(false);
  expect(await lasts([task(2)], { updateState: "paused" })).toBe(true);
  const updated = { ...spec, Labels: { ...spec.Labels, release: "3" } };
  expect(await lasts(midway, { spec: updated, previousSpec: spec })).toBe(false);
});
