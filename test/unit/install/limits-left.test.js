import { expect, test } from "vitest";
import { limitsLeft } from "../../../dist/control/uninstall.js";

const [SINCE, REVISION] = [1000, 7];
const state = {
  nodes: [
    { id: "n1", hostname: "host" },
    { id: "n2", hostname: "bystander" },
  ],
  tasks: [{ id: "t1", serviceId: "s1", nodeId: "n1", state: "running", desiredState: "running" }],
};
const requests = { requests: [{ service: { id: "s1" } }], revision: REVISION };
const word = (reportedAt, revision, ...taskIds) => ({
  reportedAt,
  limits: { revision, statuses: taskIds.map((taskId) => ({ taskId })) },
});

test.each([
  ["has never reported", undefined, { silent: ["host"] }],
  ["last reported before the reset", word(SINCE - 1, REVISION - 1), { silent: ["host"] }],
  ["still holds a limit", word(SINCE + 1, REVISION, "t1"), { limited: ["host"] }],
  ["held a limit when it fell silent", word(SINCE - 1, REVISION - 1, "t1"), { limited: ["host"] }],
  ["has reported since, with none", { reportedAt: SINCE + 1 }, {}],
  ["confirmed this reset in an earlier run", word(SINCE - 1, REVISION), {}],
  ["names only a task that has ended", word(SINCE + 1, REVISION, "t0"), {}],
])("a node that %s", (_, said, expected) => {
  const words = new Map(said ? [["n1", said]] : []);
  expect(limitsLeft(state, requests, words, SINCE)).toEqual({ limited: [], silent: [], ...expected });
});
