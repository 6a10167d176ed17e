import { expect, test, vi } from "vitest";
import { label } from "../../../src/cluster/labels.js";
import { pinsOf } from "../../../src/cluster/pins.js";
import { readStoredSettings } from "../../../src/cluster/stored-settings.js";
import { SwarmError } from "../../../src/cluster/swarm.js";
import { readResets } from "../../../src/control/limits/resets.js";
import { requestsOf } from "../../../src/control/limits/requests.js";
import { Observer } from "../../../src/control/observing/observer.js";
import { parseAssignments } from "../../../src/control/settings/assignments.js";
import { changeSettings, MOST_STORED_BYTES } from "../../../src/control/settings/change.js";
import { settingSources } from "../../../src/control/settings/sources.js";
import { readRoster } from "../../../src/docker/roster.js";
import { DockerSwarm } from "../../../src/docker/swarm.js";
import { DemoEngine } from "../../../src/simulation/demo/engine.js";
import { inventWorld } from "../../../src/simulation/demo/world.js";
import { Store } from "../../../src/store/store.js";
import { expectOneLineFailure, swarmopt } from "../../support/cli.js";
import { settingsWith } from "../../support/snapshots.js";

/** The demo's swarm, whose first service has `labels`. */
function stage(labels = {}) {
  const world = inventWorld(6, 1);
  world.services[0].labels = labels;
  const engine = new DemoEngine(world);
  const swarm = new DockerSwarm(engine);
  const { Name: name } = engine.services[0].Spec;
  const set = (added, dryRun) => changeSettings(swarm, name, (entries) => ({ ...entries, ...added }), dryRun);
  const observe = () => new Observer(swarm, Store.inMemory()).observe(settingsWith());
  const service = async () => (await observe()).snapshot.services.find((each) => each.name === name);
  return { engine, swarm, name, set, observe, service };
}

test("plans and limits see what is set, over a label in any letter case", async () => {
  const { engine, swarm, name, set, service } = stage({ "SwarmOpt.Move": "overlap" });
  await readRoster(engine);
  await set({ move: { value: "never", over: "overlap" }, cpuset: { value: "1" } });

  expect(pinsOf(await service(), 2)).toMatchObject([{ code: "opted-out" }]);
  const { requests } = requestsOf(await readRoster(engine), await readResets(swarm), settingsWith());
  expect(requests.find((request) => request.service.name === name).fixed).toEqual({ cpuset: "1" });
});

test.each([
  ["move", "never", { value: "restart", over: "never" }, "restart", "set"],
  ["move", "never", { value: "restart" }, "never", "label"],
  ["move", "nevr", { value: "restart", over: "overlap" }, "nevr", "label"],
  ["move", "overlap", { value: "never" }, "never", "set"],
  ["enable", "no", { value: "true" }, "no", "label"],
  ["enable", "true", { value: "false" }, "false", "set"],
  ["cpuset", "0", { value: "1" }, "1", "set"],
])("with the label %s=%s and %j stored, %s holds, by its %s", async (key, text, entry, value, source) => {
  const labels = { [`swarmopt.${key}`]: text };
  const { name, set, service } = stage(labels);
  await set({ [key]: entry });

  expect(label(await service(), key)).toBe(value);
  expect(settingSources({ name, labels }, { [key]: entry }, settingsWith())).toMatchObject([{ key, value, source }]);
});

test("a write that loses the race is made again on what the winner stored", async () => {
  const { swarm, name, set } = stage();
  await set({ move: { value: "never" } });
  await Promise.all([set({ cpuset: { value: "1" } }), set({ slo: { value: "1s" } })]);
  expect(Object.keys((await readStoredSettings(swarm)).stored[name]).sort()).toEqual(["cpuset", "move", "slo"]);
});

test("a dry run stores nothing, and neither does a change past the size limit", async () => {
  const { swarm, set } = stage();
  await set({ move: { value: "never" } }, true);
  await expect(set({ apart: { value: "x".repeat(MOST_STORED_BYTES) } })).rejects.toThrow(/limit of 256 KiB/);
  expect(await swarm.records("swarmopt-")).toEqual([]);
});

test("settings that cannot be read are never taken for none", async () => {
  const { engine, swarm, observe } = stage();
  const records = vi.spyOn(swarm, "records").mockRejectedValueOnce(new SwarmError("unavailable", "No leader."));
  await expect(swarm.read()).rejects.toThrow("No leader.");
  records.mockRestore();

  await swarm.createRecord("swarmopt-settings", { "swarmopt.state": "[1]" }, "x");
  await expect(observe()).rejects.toThrow(/swarmopt-settings.*Upgrade/);
  await expect(readRoster(engine)).rejects.toThrow(/swarmopt-settings/);
});

test("a user's own config of the same name is left alone", async () => {
  const { swarm, set, service } = stage();
  await swarm.createRecord("swarmopt-settings", {}, "optIn: true");
  expect(await service()).toBeDefined();
  await expect(set({ move: { value: "never" } })).rejects.toThrow(/another of that name/);
});

test("a key is taken with or without its prefix, in any letter case, and as a rule spells it", () => {
  const values = parseAssignments(["SWARMOPT.Move=Never", "cpuWeight='500'", "io.write_bps=5MB/s"]);
  expect(Object.fromEntries(values)).toEqual({ move: "Never", "cpu-weight": "500", "io.write-bps": "5MB/s" });
});

test.each([
  [["cpuset=1", "mvoe=never"], /Did you mean move\?/],
  [["move=never", "cpuset=one"], /cpuset cannot be one: expected a list of CPUs/],
  [["move", "never"], /move has no value/],
  [["move=never", "Move=restart"], /given twice/],
  [["price=2"], /setting of nodes/],
  [[`apart=${"x".repeat(2000)}`], /longer than 1024/],
])("%j is refused", (words, pattern) => {
  expect(() => parseAssignments(words)).toThrow(pattern);
});

test("set checks every value before it looks for Docker", () => {
  expectOneLineFailure(swarmopt(["set", "db", "move=never", "io.read-bps=50Mb/s"]), /bits or bytes/);
});
