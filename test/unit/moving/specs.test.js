import fc from "fast-check";
import { expect, test } from "vitest";
import { markOf, overridden, ownerSpec, revisionOf } from "../../../dist/cluster/specs.js";
import { homecoming, steering, withdrawal } from "../../../dist/control/actions/move/overrides.js";

const steer = steering({ id: "m1", from: "a", method: "overlap" }, ["c"], true);
const overrides = [steer, withdrawal("m1", ["b"]), homecoming("m1", ["b"])];
const throughDocker = (spec) => JSON.parse(JSON.stringify(spec));
const zone = { Spread: { SpreadDescriptor: "node.labels.zone" } };

const anyPlacement = fc.record(
  {
    Constraints: fc.subarray(["node.role == worker", "node.id != a", "node.id != b"], { minLength: 1 }),
    Preferences: fc.constant([zone]),
    Platforms: fc.constant([{ OS: "linux" }]),
    MaxReplicas: fc.nat(),
    NewerField: fc.string(),
  },
  { requiredKeys: [] },
);
const anySpec = fc
  .record(
    {
      Name: fc.constant("web"),
      Labels: fc.dictionary(fc.constantFrom("a", "b"), fc.string()),
      TaskTemplate: fc.record({ Placement: anyPlacement, NewerField: fc.nat() }, { requiredKeys: [] }),
      UpdateConfig: fc.record({ Parallelism: fc.nat(3), FailureAction: fc.constantFrom("rollback", "pause") }),
    },
    { requiredKeys: ["Name", "Labels", "TaskTemplate"] },
  )
  .map(throughDocker);

test("any run of our changes comes out again exactly, and counts as no deploy", () => {
  fc.assert(
    fc.property(anySpec, fc.shuffledSubarray(overrides, { minLength: 1 }), (spec, applied) => {
      const marked = applied.reduce((current, override) => throughDocker(overridden(current, override)), spec);
      expect(markOf(marked).move).toBe("m1");
      expect(ownerSpec(marked)).toStrictEqual(spec);
      expect(revisionOf(marked, spec)).toBe(revisionOf(spec));
    }),
    { seed: 1 },
  );
});

test("a user's changes on top of ours stay", () => {
  const Placement = { Constraints: ["node.role == worker", "node.id != a", "node.labels.x == 1"], Preferences: [zone] };
  const spec = throughDocker(overridden({ Name: "web", Labels: {}, TaskTemplate: { Placement } }, steer));
  const edited = spec.TaskTemplate.Placement;
  edited.Constraints = [
    ...edited.Constraints.filter((text) => text !== "node.labels.x == 1"),
    "node.labels.y == 2",
  ].toReversed();
  edited.MaxReplicas = 4;
  spec.UpdateConfig.Delay = 5e9;
  spec.Labels.team = "shop";

  expect(ownerSpec(spec)).toEqual({
    Name: "web",
    Labels: { team: "shop" },
    TaskTemplate: {
      Placement: {
        Constraints: ["node.role == worker", "node.id != a", "node.labels.y == 2"],
        Preferences: [zone],
        MaxReplicas: 4,
      },
    },
    UpdateConfig: { Parallelism: 1, Delay: 5e9, FailureAction: "pause", MaxFailureRatio: 0, Order: "stop-first" },
  });
});

test("a label that is not our mark changes nothing", () => {
  const spec = { Name: "web", Labels: { "swarmopt.moving": "yes" }, TaskTemplate: {} };
  expect(ownerSpec(spec)).toBe(spec);
});
