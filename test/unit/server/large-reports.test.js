import { once } from "node:events";
import { request } from "node:https";
import { expect, onTestFinished, test } from "vitest";
import { REPORT_LIMITS } from "../../../src/protocol/report.js";
import { Store } from "../../../src/store/store.js";
import { waitFor } from "../../support/lab.js";
import { reportOf } from "../../support/reports.js";
import { stageDaemon } from "../../support/staged-daemon.js";

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const usual = (facts) => reportOf({ at: Date.now(), ...facts });
const withTasks = (tasks) => JSON.stringify(usual()).replace('"tasks":[]', `"tasks":[${tasks}]`);

/** A daemon whose heap has 192 MiB. */
async function cappedDaemon() {
  const stage = await stageDaemon({ daemon: { schedule: "0 0 1 1 *" } });
  await stage.start({ variables: { NODE_OPTIONS: "--max-old-space-size=192" } });
  const authorization = `Bearer ${stage.secret("agent.token").split("-").at(-1)}`;
  const open = (more) => {
    const headers = { authorization, "content-type": "application/json", ...more };
    const where = { host: "127.0.0.1", port: stage.ports.agent, path: "/v1/report", agent: false };
    return request({ ...where, method: "POST", headers, rejectUnauthorized: false });
  };
  const send = async (body) => {
    const [response] = await once(open().end(typeof body === "string" ? body : JSON.stringify(body)), "response");
    const { error } = JSON.parse(Buffer.concat(await response.toArray()));
    return { status: response.statusCode, error, retryAfter: response.headers["retry-after"] };
  };
  return { open, send };
}

test("no shape of report exhausts a small heap, and the largest that an agent sends is taken", async () => {
  const { send } = await cappedDaemon();
  const [row] = usual({ tasks: [{}] }).samples[0].tasks;
  const negative = JSON.stringify(row).replaceAll(/:\d/g, ":-1");
  const container = { taskId: "t", service: "web", mounts: [], healthCheck: true };
  const cases = [
    [withTasks(Array(5_400_000).fill("{}")), 413, /over the limit of .* values/],
    [withTasks(Array(8_000_000).fill(0)), 413, /over the limit of .* values/],
    [withTasks("[".repeat(8e6) + "]".repeat(8e6)), 413, /over the limit of .* values/],
    [withTasks(Array(190_000).fill("{}")), 400, /tasks\[0\].taskId is missing/],
    [withTasks(Array(110_000).fill(negative)), 400, /tasks\[0\].slot: too small/],
    [withTasks(Array(110_000).fill(JSON.stringify(row))), 400, /tasks: too big/],
    [usual({ containers: [{ ...container, addresses: Array(1_400_000).fill("") }] }), 400, /addresses\[0\]/],
    [withTasks(`{${many(1_200_000, (index) => `"k${index}":0`).join()}}`), 400, /taskId is missing/],
  ];
  for (const [body, status, error] of cases)
    expect(await send(body)).toMatchObject({ status, error: expect.stringMatching(error) });

  const status = { taskId: "t", service: "web", kind: "cpuset", origin: "fixed", wanted: "0,2,4", inForce: true };
  const mount = { type: "volume", source: "data", target: '/[{,"\\', readOnly: false, shared: false };
  const largest = usual({
    tasks: many(REPORT_LIMITS.tasks, (slot) => ({ slot })),
    containers: many(REPORT_LIMITS.tasks, () => ({
      ...container,
      mounts: [mount, mount],
      addresses: ["net/10.0.0.2"],
    })),
    limits: { manager: "m", revision: 1, statuses: many(25_000, () => status) },
  });
  expect(await send(largest)).toMatchObject({ status: 200 });
}, 240_000);

test("reports that are on their way in share a limit, past which an agent is told to try again", async () => {
  const { open, send } = await cappedDaemon();
  const stalled = [{}, {}, { "content-length": REPORT_LIMITS.bytes }, { "content-length": REPORT_LIMITS.bytes }].map(
    open,
  );
  const hangUp = () => stalled.forEach((call) => call.destroy());
  onTestFinished(hangUp);
  for (const call of stalled) call.on("error", () => {}).write("{");
  const answer = (status) =>
    waitFor(`an answer of ${status}`, () => send(usual()).then((given) => given.status === status && given));
  expect(await answer(503)).toMatchObject({ error: expect.stringMatching(/at once/), retryAfter: "10" });
  hangUp();
  await answer(200);
});

test("reports under ever new names cannot grow the store without end, and known nodes are still heard", () => {
  const store = Store.inMemory();
  const paths = many(1000, () => ({ path: "p".repeat(4000), exists: true, identity: "i".repeat(4000) }));
  const add = (nodeId) => store.addReport(usual({ nodeId, paths }), Date.now());
  expect(() => many(20, (index) => add(`n${index}`))).toThrow(/64 MiB of facts/);
  add("n0");
  expect(store.nodeFacts().size).toBe(8);

  store.database.exec(`WITH RECURSIVE slots(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM slots WHERE n < 500000)
    INSERT INTO series (service, slot, node_id) SELECT 'web', n, '' FROM slots`);
  const addTask = (service) => store.addReport(usual({ nodeId: "n0", paths, tasks: [{ service }] }), Date.now());
  addTask("web");
  expect(() => addTask("new")).toThrow(/500000 replicas/);
});
