import fc from "fast-check";
import { expect, test } from "vitest";
import { constraintChecker, parseConstraint } from "../../../src/cluster/constraints.js";
import { cluster } from "../../support/snapshots.js";

const [node] = cluster({
  nodes: [
    {
      hostname: "Web-1",
      address: "10.1.2.3",
      platform: { os: "linux", architecture: "x86_64" },
      labels: { Zone: "A" },
      engineLabels: { disk: "ssd" },
    },
  ],
  services: {},
}).nodes;

test.each([
  ["node.hostname==web-1", true],
  [" NODE.ROLE  ==  Worker ", true],
  ["node.id != n1", false],
  ["node.labels.Zone == a", true],
  ["node.labels.zone == a", false],
  ["node.labels.missing != a", true],
  ["node.labels.constructor != a", true],
  ["engine.labels.disk == ssd", true],
  ["node.hostname == web-*", false],
  ["node.platform.arch == amd64", false],
  ["node.platform.os == linux", true],
  ["node.ip == 10.1.2.3", true],
  ["node.ip == 10.1.0.0/16", true],
  ["node.ip != 10.2.0.0/16", true],
  ["node.ip != fe80::/10", true],
  ["node.ip != 10.0.0.0/33", false],
  ["node.ip != nonsense", false],
  ["node.colour == red", false],
  ["node.colour != red", false],
])("%s is %s", (constraint, holds) => {
  expect(constraintChecker([constraint])(node) === undefined).toBe(holds);
});

test.each(["node.role", "node.role = worker", "node.role ==", "node.role == a,b", "== a", "node.role === a"])(
  "%s does not parse",
  (text) => expect(parseConstraint(text)).toBeUndefined(),
);

test("the two operators never both hold, whatever the text", () => {
  const key = fc.oneof(fc.constantFrom("node.ip", "node.role", "node.labels.Zone"), fc.string());
  fc.assert(
    fc.property(key, fc.oneof(fc.string(), fc.ipV4(), fc.ipV6()), (left, right) => {
      expect(constraintChecker([`${left} == ${right}`, `${left} != ${right}`])(node)).toBeDefined();
    }),
    { seed: 1, numRuns: 500 },
  );
});
