import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Fleet } from "../support/fleet.js";
import { IMAGE, startLab, waitFor } from "../support/lab.js";
import { kernelLimits, taskContainer } from "../support/lab-limits.js";
import { IS_SHORT } from "../support/short.js";

let lab;
let fleet;
let daemon;

/** The volumes are out of order, so `docker service update` would sort them and restart the task. */
function deploy(labels = {}) {
  const common = { image: IMAGE, command: ["sleep", "1d"], stop_grace_period: "0s" };
  const db = {
    ...common,
    volumes: ["wal:/wal", "data:/data"],
    deploy: { labels, placement: { constraints: ["node.hostname==node2"] } },
  };
  const file = join(fleet.folder, "stack.yml");
  writeFileSync(
    file,
    JSON.stringify({ version: "3.8", services: { db, web: common }, volumes: { wal: {}, data: {} } }),
  );
  return lab.docker(1, "stack", "deploy", "--resolve-image", "never", "--compose-file", file, "shop");
}

async function json(n, ...args) {
  const { code, stdout, stderr } = await fleet.run(n, ...args, "--format", "json");
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  return JSON.parse(stdout);
}

const cpuset = async () => kernelLimits(lab, 2, await taskContainer(lab, 2, "shop_db")).cpuset;
const taskIds = async (service) => (await lab.tasks(service)).map(({ ID }) => ID);
const specVersion = async () => (await lab.api(1, "GET", "/services/shop_db")).Version.Index;
const removeStack = async () => {
  await lab.docker(1, "stack", "rm", "shop");
  await waitFor("the network to go", async () => !(await lab.docker(1, "network", "ls")).includes("shop_default"));
  await waitFor("the task to go", async () => (await lab.api(2, "GET", "/containers/json")).length === 0);
};

beforeAll(async () => {
  lab = await startLab({ nodes: 2, managers: 2 });
  fleet = new Fleet(lab);
  await fleet.configure({ agent: { interval: "500ms" }, services: [{ stack: "shop", prefer: "cost", cpuset: 0 }] });
  await deploy();
  await waitFor(
    "the tasks",
    async () => (await lab.runningTasks("shop_db")).length + (await lab.runningTasks("shop_web")).length === 2,
  );
});

afterAll(async () => {
  await fleet?.stop();
  await lab?.down();
});

test("a service keeps its task through set and an unchanged deploy, and its cpuset is in force after both", async () => {
  const [tasks, version] = [await taskIds("shop_db"), await specVersion()];
  const { notes } = await json(1, "set", "shop_db", "cpuset=1", "move=never");
  expect(notes).toEqual([expect.stringMatching(/No daemon was found.*swarmopt limits apply shop_db/)]);
  expect(await cpuset()).not.toBe("1");
  await json(2, "limits", "apply", "shop_db");
  expect([await cpuset(), await specVersion()]).toEqual(["1", version]);

  await deploy();
  expect(await specVersion()).toBeGreaterThan(version);
  const { limits } = await json(2, "limits", "apply", "shop_db");
  expect(limits).toMatchObject([{ limit: "cpuset", wanted: "1", actual: "1", state: "in force" }]);
  expect([await taskIds("shop_db"), await cpuset()]).toEqual([tasks, "1"]);
});

test("a daemon follows set and unset, and gives the settings to a stack that is removed and deployed again", async () => {
  daemon = fleet.start(2, "daemon");
  await json(1, "unset", "shop_db", "cpuset");
  await waitFor("the rule's cpuset", async () => (await cpuset()) === "0");
  const { notes } = await json(1, "set", "shop_db", "cpuset=1");
  expect(notes).toEqual([expect.stringContaining(`The daemon on ${lab.address(2)}`)]);
  await waitFor("the cpuset that was set", async () => (await cpuset()) === "1");

  await removeStack();
  expect((await json(1, "set")).services).toMatchObject([{ service: "shop_db", gone: true }]);
  await deploy({ "swarmopt.cpuset": "0-1" });
  await waitFor("the new task's cpuset", async () => (await cpuset()) === "1");
  expect((await json(2, "explain", "shop_db")).settings).toEqual([
    { key: "move", value: "never", source: "set", overrides: [] },
    { key: "prefer", value: "cost", source: "config", rule: "stack: shop", overrides: [] },
    {
      key: "cpuset",
      value: "1",
      source: "set",
      overrides: [
        { value: "0-1", source: "label" },
        { value: "0", source: "config", rule: "stack: shop" },
      ],
    },
  ]);
});

test.skipIf(IS_SHORT)("writers on two managers lose nothing, and a move obeys what they set", async () => {
  await daemon.stop();
  await Promise.all([json(1, "set", "shop_web", "move=never"), json(2, "set", "shop_web", "apart=front")]);
  const [{ NodeID, ID }] = await waitFor("its task", async () => {
    const running = await lab.runningTasks("shop_web");
    return running.length > 0 && running;
  });
  const from = lab.nodeNumber(NodeID);
  const route = ["--from", `node${from}`, "--to", `node${3 - from}`];
  const refused = await fleet.run(from, "move", "shop_web", ...route, "--allow-restart", "shop_web", "--yes");

  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("move=never") });
  expect(await taskIds("shop_web")).toEqual([ID]);
  const { settings } = await json(1, "set", "shop_web");
  expect(settings.filter(({ source }) => source === "set").map(({ key }) => key)).toEqual(["move", "apart"]);
});

test.skipIf(IS_SHORT)("uninstall lists the record and removes it, and calls only real labels kept", async () => {
  const survey = await json(2, "uninstall", "--dry-run");
  expect(survey.configs).toContain("swarmopt-settings");
  expect(survey.kept).toEqual([{ kind: "service", name: "shop_db", labels: ["swarmopt.cpuset"] }]);
  await fleet.run(2, "uninstall", "--yes");
  expect(await lab.api(1, "GET", "/configs")).toEqual([]);
});
