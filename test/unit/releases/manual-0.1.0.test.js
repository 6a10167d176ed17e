import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { silentLog } from "../../../src/base/log.js";
import { COMMANDS } from "../../../src/cli/catalog.js";
import { GLOBAL_FLAGS } from "../../../src/cli/flags.js";
import { NODE_LABELS, SERVICE_LABELS } from "../../../src/cluster/labels.js";
import { readSnapshot } from "../../../src/cluster/snapshot-file.js";
import { SETTING_KEYS, variableName } from "../../../src/config/keys.js";
import { loadSettings } from "../../../src/config/load.js";
import { startSpanServer } from "../../../src/server/span-server.js";
import { EXAMPLE, swarmopt } from "../../support/cli.js";
import { startDemo } from "../../support/daemons.js";
import { keysIn, release } from "../../support/releases.js";

const { path, json } = release("0.1.0");
const manual = json("manual.json");

const withAnyMoreChoices = (flags) =>
  Object.fromEntries(
    Object.entries(flags).map(([name, flag]) => [
      name,
      flag.choices ? { ...flag, choices: expect.arrayContaining(flag.choices) } : flag,
    ]),
  );

test.each(Object.entries(manual.commands))("%s has its arguments and flags", (usage, flags) => {
  const command = COMMANDS.find((each) => `${each.usage} `.startsWith(`${usage} `));
  expect({ ...GLOBAL_FLAGS, ...command.flags }).toMatchObject(withAnyMoreChoices({ ...manual.globalFlags, ...flags }));
});

test("every key of the config has its variable, and means what it meant", () => {
  expect(Object.fromEntries(SETTING_KEYS.map((key) => [key, variableName(key)]))).toMatchObject(manual.variables);
  const sources = { configPath: path("config-every-key.yaml"), configRequired: true, environment: {}, overrides: [] };
  expect(loadSettings(sources)).toMatchObject(manual.settings);
});

test("every label is known", () => {
  const known = { service: SERVICE_LABELS, node: NODE_LABELS };
  const unknown = manual.labels.filter(({ label, on }) =>
    on.some((kind) => !known[kind].some((name) => label.startsWith(`swarmopt.${name}=`))),
  );
  expect(unknown).toEqual([]);
});

test("every field of a snapshot is read", () => {
  const written = json("snapshot-every-field.json");
  const { nodes, services, tasks, traffic } = written;
  const examples = {
    "top level": written,
    node: nodes,
    service: services,
    mount: services[0].mounts,
    task: tasks,
    traffic,
  };
  for (const [object, keys] of Object.entries(manual.snapshotKeys))
    expect(keysIn(examples[object]).map((key) => key.split(".").at(-1))).toEqual(expect.arrayContaining(keys));
  expect(readSnapshot(path("snapshot-every-field.json"))).toMatchObject(written);
});

test("a plan has its keys, and exit code 2 says that it has moves", () => {
  const flags = "--dry-run --planner aco --iterations 3 --detailed-exitcode --format json".split(" ");
  const { code, stdout } = swarmopt(["plan", "--snapshot", EXAMPLE, ...flags]);
  // These are for a stored plan, a live swarm or the daemon.
  const elsewhere = ["id", "swarmId", "window", "alerts", "held"];
  const shown = manual.planKeys.filter((key) => !elsewhere.includes(key)).map((key) => `.${key}`);
  const nested = keysIn(json("plan.json")).filter((key) => /^\.(moves|before|after|methods|nodes)\b/.test(key));
  expect(code).toBe(2);
  expect(keysIn(JSON.parse(stdout))).toEqual(expect.arrayContaining([...shown, ...nested]));
});

test("the dashboard has its routes, and every metric its labels", async () => {
  const demo = await startDemo("--mode", "recommend");
  onTestFinished(demo.stop);
  const token = readFileSync(join(demo.folder, "secrets/dashboard.token"), "utf8").trim();
  const get = (route) => fetch(new URL(route, demo.url), { headers: { authorization: `Bearer ${token}` } });
  const metrics = async () => {
    const samples = (await (await get("/metrics")).text()).matchAll(/^(\w+)(.*) \S+$/gm);
    const namesIn = (labels) => [...labels.matchAll(/(\w+)="/g)].map(([, name]) => name);
    return Object.fromEntries([...samples].map(([, name, labels]) => [name, namesIn(labels)]));
  };
  await expect.poll(metrics, { timeout: 100_000, interval: 1000 }).toMatchObject(manual.metrics);
  for (const route of manual.routes.dashboard) expect([route, (await get(route)).status]).toEqual([route, 200]);
}, 120_000);

test("spans have their routes", async () => {
  const options = { host: "127.0.0.1", port: 0, tls: false, maxPerSecond: 10, log: silentLog, onSpans() {} };
  const server = await startSpanServer({ ...options, secrets: { tokens: ["secret"] }, canStore: () => true });
  onTestFinished(() => server.close());
  const request = { method: "POST", headers: { "content-type": "application/x-protobuf" } };
  const post = async (route) => (await fetch(`http://127.0.0.1:${server.port}${route}?token=secret`, request)).status;
  expect(await Promise.all(manual.routes.spans.map(post))).toEqual([200, 202]);
});
