import { describe, expect, test } from "vitest";
import { drainPreview } from "../../../src/cli/render/drain.js";
import { forecastDrain } from "../../../src/control/actions/drain/forecast.js";
import { planEvacuation } from "../../../src/planners/explain/evacuation.js";
import { cluster, settingsWith } from "../../support/snapshots.js";

/** The forecast for n1. `finished` are further tasks of jobs, and `engine` is the leader's version. */
async function forecast(services, { finished = [], engine = "28.5.2" } = {}) {
  const snapshot = cluster({ services });
  const isJob = (name) => services[name].mode?.endsWith("job");
  const state = {
    nodes: snapshot.nodes.map((node) => ({ ...node, engineVersion: engine, manager: { leader: node.id === "n3" } })),
    services: snapshot.services.map((service) => ({
      ...service,
      id: service.name,
      replicas: services[service.name].on.length,
      hasPlacement: true,
    })),
    tasks: [
      ...snapshot.tasks.map(({ id, service, node, slot }) => ({
        id,
        slot,
        serviceId: service,
        nodeId: node,
        state: "running",
        desiredState: isJob(service) ? "complete" : "running",
        createdAt: 1,
      })),
      ...finished.map((task, index) => ({ id: `done${index}`, state: "complete", desiredState: "complete", ...task })),
    ],
  };
  const [node] = snapshot.nodes;
  return { ...(await forecastDrain({ records: async () => [] }, { snapshot, state, now: 2 }, node)), snapshot, node };
}
const refused = ({ refusals }) => refusals.map(({ service, reason }) => `${service}: ${reason}`);

describe("the last open node", () => {
  test.each([
    ["is the only other node", [{}, {}], [1, 2]],
    ["runs most replicas already", [{}, {}], [1, 2, 2, 2]],
    ["is left after other drains", [{}, {}, { availability: "drain" }, { availability: "pause" }], [1, 1, 2, 2]],
  ])("takes every replica start-first when it %s", (_, nodes, on) => {
    const { moves, remaining } = planEvacuation(
      cluster({ nodes, services: { site: { on } } }),
      "n1",
      settingsWith().plan,
    );
    expect(remaining).toEqual([]);
    expect(moves).toMatchObject(on.filter((n) => n === 1).map(() => ({ to: "n2", method: "overlap" })));
  });
});

describe("a job", () => {
  test("that is global refuses the drain only while Swarm could cut it short", async () => {
    const mode = "global-job";
    const result = await forecast({
      racing: { mode, on: [1, 2] },
      last: { mode, on: [1] },
      elsewhere: { mode, on: [2, 3] },
      repeatable: { mode, on: [1, 2], labels: { "swarmopt.move": "restart" } },
      replicated: { mode: "replicated-job", on: [1, 2] },
    });
    expect(refused(result)).toEqual([expect.stringMatching(/^racing: .*later run it again/)]);
  });

  test("that has finished refuses the drain if the node's return would run it again", async () => {
    const services = { nightly: { mode: "replicated-job", on: [] } };
    const runs = (count) =>
      Array.from({ length: count }, () => ({
        serviceId: "nightly",
        nodeId: "n1",
        reservations: { cpu: 1, memory: 0 },
      }));
    expect(refused(await forecast(services, { finished: runs(5) }))).toEqual([
      expect.stringMatching(/^nightly: Swarm would run this job again when n1 returns/),
    ]);
    expect(refused(await forecast(services, { finished: runs(4) }))).toEqual([]);
    expect(refused(await forecast(services, { finished: runs(5), engine: "29.6.0" }))).toEqual([]);
  });

  test("that is a service with restart condition on-failure is not run again unasked", async () => {
    const batch = { on: [1], restartCondition: "on-failure" };
    const result = await forecast({ batch, server: { ...batch, healthCheck: true } });
    expect(refused(result)).toEqual([expect.stringMatching(/^batch: it may be a batch/)]);
  });
});

describe("an image without a digest", () => {
  const app = (usual, nodes = {}, rest = {}) => ({ on: [1], image: "app:1", imageCheck: { usual, nodes }, ...rest });

  test("refuses the drain only if Swarm could start other code", async () => {
    const result = await forecast({
      free: app("same", { n3: "other" }),
      fenced: app("same", { n3: "other" }, { constraints: ["node.id != n3"] }),
      db: app("other", {}, { mounts: [{ source: "data" }] }),
    });
    expect(refused(result)).toEqual([expect.stringMatching(/^free: Swarm could start it on n3, where app:1/)]);
  });

  test("is not promised a restart where it cannot be had, and is named where that is unknown", async () => {
    const { fates, doubts, refusals } = await forecast({ local: app("missing"), unseen: app("unknown") });
    expect([fates.get("local").outcome, fates.get("unseen").outcome]).toEqual(["waits", "restarts"]);
    expect([doubts, refusals]).toEqual([[expect.stringMatching(/^unseen: app:1 has no digest/)], []]);
  });
});

test("the preview says how long a service with data is down, and that a deploy would start it without its data", async () => {
  const { fates, ties, snapshot, node, ...rest } = await forecast({ db: { on: [1], mounts: [{ source: "data" }] } });
  const { text: fate, outcome } = fates.get("db");
  const remaining = planEvacuation(snapshot, "n1", settingsWith().plan).remaining.map((entry) => ({
    ...entry,
    fate,
    outcome,
  }));
  const tied = ties.map(({ service }) => service.name);
  const text = drainPreview({ ...rest, moves: [], remaining, tied }, node, snapshot).join(" ");
  expect(text).toMatch(/db on n1 will be down for as long as that node is drained/);
  expect(text).toMatch(/Do not deploy \w+ until n1 is active again.*WITHOUT ITS DATA/);
});
