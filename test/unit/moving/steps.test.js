import { expect, test } from "vitest";
import { digest, overridden } from "../../../dist/cluster/specs.js";
import { steering } from "../../../dist/control/actions/move/overrides.js";
import { move } from "../../../dist/control/actions/move/action.js";
import { steerStep } from "../../../dist/control/actions/move/steps.js";
import { carryOut } from "../../../dist/control/actions/runner.js";
import { awaitReplacement } from "../../../dist/control/actions/move/watch.js";
import { Writer } from "../../../dist/control/actions/writer.js";

/** A real election takes 20 s, and cannot be made to end between two given calls. */
async function steerUnder(leader) {
  const spec = { Name: "web", TaskTemplate: { Placement: {} } };
  const written = [];
  const swarm = {
    read: async () => ({
      nodes: [{ id: leader, hostname: leader, manager: { leader: true } }],
      services: [],
      tasks: [],
    }),
    node: async (id) => ({ leader: id === leader }),
    service: async (id) => ({ id, spec }),
    updateService: async (_, next) => written.push(next),
    records: async () => [],
    createRecord: async () => {},
  };
  const lease = { renew: async () => {}, setJournal: async () => {} };
  const route = { service: "web", serviceId: "s", from: "a", to: "b", method: "overlap" };
  const journal = { id: "m", ...route, leaving: [], leader: "a", revision: digest(spec), startedAt: 0 };
  const run = { swarm, lease, writer: new Writer(swarm, lease), journal, timeoutMs: 0 };
  return { written, outcome: await carryOut(move, run, [steerStep(steering(journal, [], false))]) };
}

test("a move is steered only under the leader that it was cleared under", async () => {
  expect((await steerUnder("a")).written).toHaveLength(1);
  expect(await steerUnder("c")).toMatchObject({
    written: [],
    outcome: { status: "aborted", message: "Did not move web from a to b: the swarm elected another leader." },
  });
});

function waitAmong(...replacements) {
  const owners = { Name: "web", Labels: {}, TaskTemplate: { Placement: {} } };
  const journal = { id: "m", from: "a", to: "b", leaving: [{ id: "old", slot: 1 }], revision: digest(owners) };
  const tasks = [{ id: "old", tag: undefined }, ...replacements].map((task, createdAt) => ({
    slot: 1,
    createdAt,
    state: "running",
    desiredState: "running",
    tag: "m",
    ...task,
  }));
  const spec = overridden(owners, steering(journal, [], false));
  const swarm = { service: async (id) => ({ id, spec }), tasks: async () => tasks };
  return awaitReplacement({ swarm, journal, timeoutMs: 50_000 });
}

// A real swarm showed both of these after the target was powered off.
test("a move stops waiting once its replacement has gone down with its node", async () => {
  const lost = { state: "assigned", desiredState: "shutdown" };
  expect(await waitAmong(lost, { state: "pending" })).toMatchObject({ kind: "crashed" });
});

test("a move stops waiting when Swarm leaves both tasks running", async () => {
  expect(await waitAmong({ id: "new" })).toEqual({ kind: "stalled" });
});
