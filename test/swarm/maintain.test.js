import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { silentLog } from "../../dist/base/log.js";
import { watchMaintenance } from "../../dist/control/maintenance/watch.js";
import { Store } from "../../dist/store/store.js";
import { Fleet } from "../support/fleet.js";
import { connectLab } from "../support/lab-swarm.js";
import { startLab, waitFor } from "../support/lab.js";
import { importNodeImage } from "../support/node-image.js";
import { PowerSwitch } from "../support/power-switch.js";
import { IS_SHORT } from "../support/short.js";
import { deploy, taskCounts } from "../support/workloads.js";

let lab, fleet, log;
const docker = (...args) => lab.docker(1, ...args);
const maintain = (...args) => fleet.run(1, "maintain", ...args);
const nodeOf = (n) => lab.api(1, "GET", `/nodes/node${n}`);
const availabilities = () => Promise.all(lab.numbers.map(async (n) => (await nodeOf(n)).Spec.Availability));
const set = (availability, n) => docker("node", "update", `--availability=${availability}`, `node${n}`);
const everOn = async (name) => [
  ...new Set((await lab.tasks(name)).flatMap(({ NodeID }) => lab.nodeNumber(NodeID) ?? [])),
];
const record = async () =>
  (await lab.api(1, "GET", "/configs")).find(({ Spec }) => Spec.Name === "swarmopt-maintenance");
const logged = () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : []);

const AT_ONCE = ["--yes", "--wait-down=0", "--stay-up=0"];
const ALL = ["--all", "--allow-quorum-loss", ...AT_ONCE];
const ACTIVE = ["active", "active", "active"];
const deployDatabase = (n) =>
  deploy(lab, "db", { on: [n], flags: ["--mount=source=db,target=/data", "--restart-delay=100ms"] });

async function succeeds(running) {
  const { code, stdout, stderr } = await running;
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

async function fails(running, pattern) {
  const result = await running;
  expect([result.code, result.stderr], result.stdout).toEqual([1, expect.stringMatching(pattern)]);
  return result;
}

beforeAll(async () => {
  lab = await startLab({ nodes: 3 });
  fleet = new Fleet(lab);
  log = join(fleet.folder, "commands.log");
  await fleet.configure({ agent: { interval: "1s" }, move: { settle: "0", timeout: "40s" } });
});

afterEach(async () => {
  const ids = (await lab.api(1, "GET", "/services")).map(({ ID }) => ID);
  if (ids.length > 0) await docker("service", "rm", ...ids);
  if (await record()) await docker("config", "rm", "swarmopt-maintenance");
  await Promise.all(lab.numbers.map((n) => set("active", n)));
  rmSync(log, { force: true });
});

afterAll(async () => {
  await fleet?.stop();
  await lab?.down();
});

test("a node is emptied but for its data, and refilled where nothing is measured", async () => {
  await Promise.all([deploy(lab, "web", { replicas: 3, flags: ["--update-monitor=100ms"] }), deployDatabase(2)]);
  const before = await taskCounts(lab);

  const out = await succeeds(maintain("node2", "--yes"));
  expect(out).toMatch(/Waiting for node2: db\.[^]*safe to switch off\. Afterwards: swarmopt maintain node2 --done\n$/);
  expect([await availabilities(), (await lab.runningTasks("web")).length]).toEqual([["active", "drain", "active"], 3]);
  expect(await succeeds(maintain())).toMatch(/node2 is still drained for maintenance.*Waiting for it: db/);

  const back = JSON.parse(await succeeds(maintain("node2", "--done", "--format=json", ...AT_ONCE)));
  expect(back).toMatchObject({ drained: [], nodes: [{ isBack: true, refill: [{ service: "web", ok: true }] }] });
  expect([await taskCounts(lab), await everOn("db"), await record()]).toEqual([before, [2], undefined]);
  expect(JSON.stringify((await lab.api(1, "GET", "/services/db")).Spec)).not.toMatch(/node\.id/);
});

test.skipIf(IS_SHORT)(
  "a run stops at a failure, says what stays drained, and resumes with the command given again",
  async () => {
    await set("drain", 1);
    const note = `echo "$SWARMOPT_NODE_NAME $SWARMOPT_NODE_ID $SWARMOPT_NODE_ADDRESS" >>${log}`;
    const failing = `TOKEN=hunter2; ${note}; test "$SWARMOPT_NODE_NAME" != node3`;
    const { stdout, stderr } = await fails(
      maintain(...ALL, "--run", failing, "--format=json"),
      /node3 failed with exit code 1\. node3 is still drained.*maintain node3 --done.*Give the command again/,
    );
    expect(JSON.parse(stdout)).toMatchObject({ drained: ["node3"], stopped: expect.stringContaining("exit code 1") });
    expect(await availabilities()).toEqual(["drain", "active", "drain"]);
    expect(JSON.stringify([await record(), stdout, stderr])).not.toContain("hunter2");

    expect(await succeeds(maintain(...ALL, "--run", note))).toMatch(/^Resuming.*Done already: node2\./);
    expect(logged()).toEqual([2, 3, 3, 1].map((n) => `node${n} ${lab.nodeId(n)} ${lab.address(n)}`));
    expect([await availabilities(), await record()]).toEqual([["drain", "active", "active"], undefined]);
  },
);

describe.skipIf(IS_SHORT)("with real reboots and interruptions", () => {
  // Swarm then reports a node as down after about 4 s.
  beforeAll(() => docker("swarm", "update", "--dispatcher-heartbeat=1s"));

  function powerSwitch(timing) {
    const power = new PowerSwitch(lab, timing);
    onTestFinished(() => power.stop());
    return power;
  }

  /** A command that notes its node, and ends once the test lets it. */
  function heldCommand() {
    const gate = join(fleet.folder, "gate");
    rmSync(gate, { force: true });
    return {
      command: `echo "$SWARMOPT_NODE_NAME" >>${log}; until [ -e ${gate} ]; do sleep 0.1; done`,
      begun: () => waitFor("the command", () => logged().length > 0),
      release: () => writeFileSync(gate, ""),
    };
  }

  test("the only manager is taken down only on the user's word", async () => {
    await fails(maintain("node1", "--yes"), /Nothing was changed. node1 is the only manager.*--allow-quorum-loss/);
    expect([await availabilities(), await record()]).toEqual([ACTIVE, undefined]);
  });

  test("--with-data moves the data that it can, lets the rest wait, and brings none back", async () => {
    await importNodeImage(lab);
    const fenced = ["--mount=source=fenced,target=/data", "--constraint=node.hostname==node2", "--restart-delay=100ms"];
    await Promise.all([
      deploy(lab, "ledger", { on: [2], flags: ["--mount=source=ledger,target=/data"] }),
      deploy(lab, "fenced", { flags: fenced }),
    ]);
    const inLedger = async (script) => {
      const [{ NodeID, Status }] = await lab.runningTasks("ledger");
      const n = lab.nodeNumber(NodeID);
      return [n, await lab.docker(n, "exec", Status.ContainerStatus.ContainerID, "sh", "-c", script)];
    };
    await inLedger("echo paid >/data/book");

    const out = await succeeds(maintain("node2", "--with-data", "--yes"));
    expect(out).toMatch(/^ledger will be down for[^]*fenced +its data cannot move: node. fails[^]*for node2: fenced\./);
    const [home, book] = await inLedger("cat /data/book");
    expect([home === 2, book]).toEqual([false, "paid"]);

    expect(await succeeds(maintain("node2", "--done", ...AT_ONCE))).toContain(
      `swarmopt move ledger --from node${home} --to node2 --with-data`,
    );
    expect([await inLedger("cat /data/book"), await everOn("fenced")]).toEqual([[home, "paid"], [2]]);
  });

  test("a command that returns 255 before its node goes down gets no task there until it is back", async () => {
    await deployDatabase(2);
    const power = powerSwitch({ delayMs: 5000, offMs: 8000 });
    const out = await succeeds(maintain("node2", "--yes", "--stay-up=2s", "--run", `${power.command}; exit 255`));
    expect(out).toMatch(/node2 has restarted/);
    const [task] = await lab.runningTasks("db");
    const made = JSON.parse(await succeeds(fleet.run(1, "history", "--format=json"))).actions.findLast(
      ({ topic }) => topic === "activate",
    );
    expect([made.at > power.reboots[0].onAt, lab.nodeNumber(task.NodeID)]).toEqual([true, 2]);
    expect(made.at - power.reboots[0].onAt).toBeLessThan(45_000);
  });

  test("255 counts as success after a reboot too quick to show as down, and as failure without one", async () => {
    const power = powerSwitch({ delayMs: 0, offMs: 0 });
    const flags = ["node3", "--yes", "--stay-up=1s", "--run"];
    await fails(maintain("--wait-down=2s", ...flags, "exit 255"), /did not restart.*node3 is still drained/);
    await succeeds(maintain("--wait-down=6s", ...flags, `${power.command}; exit 255`));
    expect(await availabilities()).toEqual(ACTIVE);
  });

  test("a second run is refused, and Ctrl-C brings the node back before it stops", async () => {
    const { command, begun, release } = heldCommand();
    const running = fleet.start(1, "maintain", ...ALL, "--run", command);
    await begun();
    await fails(maintain("node3", "--yes"), /Another swarmopt maintain is at work/);
    await running.signal("SIGINT");
    release();
    await fails(running.ended, /Stopped on request.*To go on, run/);
    expect([logged(), await availabilities()]).toEqual([["node2"], ACTIVE]);
    await succeeds(maintain("--all", "--done", "--yes"));
    expect(await record()).toBeUndefined();
  });

  test("a second Ctrl-C names the drained node, and a pause keeps it so", async () => {
    const { command, begun, release } = heldCommand();
    const running = fleet.start(1, "maintain", ...ALL, "--run", command);
    await begun();
    await running.signal("SIGINT");
    await waitFor("the first signal", () => running.logged().some(({ msg }) => msg.startsWith("Stopping")));
    await running.signal("SIGINT");
    release();
    await fails(running.ended, /node2 may still be drained/);
    await succeeds(fleet.run(1, "pause"));
    await fails(maintain(...ALL, "--run", command), /Paused by.*node2 is still drained/);
    await succeeds(fleet.run(1, "resume"));
    await succeeds(maintain(...ALL, "--run", command));
    // Nobody saw the first command end, so it ran again.
    expect([logged(), await availabilities()]).toEqual([["node2", "node2", "node3", "node1"], ACTIVE]);
  });

  test("a swarm that is a node short is refused until that node is skipped, and a paused node is left alone", async () => {
    const command = `echo "$SWARMOPT_NODE_NAME" >>${log}`;
    await lab.kill(3);
    onTestFinished(async () => {
      await lab.start(3);
      await waitFor("node3", async () => (await nodeOf(3)).Status.State === "ready");
    });
    await set("pause", 2);
    await waitFor("node3 to be down", async () => (await nodeOf(3)).Status.State === "down");
    await fails(maintain(...ALL, "--run", command), /already short of node3.*--skip node3/);
    expect(await succeeds(maintain(...ALL, "--skip=node3", "--run", command))).toMatch(/Left out: node., node.\.\n$/);
    expect([logged(), await availabilities()]).toEqual([["node1"], ["active", "pause", "active"]]);
  });

  test("when the reboot ends swarmopt itself, the daemon's watch reports the node and brings it back", async () => {
    await deployDatabase(1);
    const power = powerSwitch({ delayMs: 500, offMs: 1000 });
    const flags = ["--all", "--allow-quorum-loss", "--yes", "--skip=node2,node3", "--wait-down=5s", "--stay-up=2s"];
    const command = `echo "$SWARMOPT_NODE_NAME" >>${log}; ${power.command}; sleep 1d`;
    expect((await maintain(...flags, "--run", command)).code).not.toBe(0);
    await power.stop();

    const { swarm } = await waitFor("the manager", () => connectLab(lab));
    const [store, stop] = [Store.inMemory(), new AbortController()];
    const controller = { swarm, store, actor: "daemon", settings: { move: {} }, signal: stop.signal };
    const watching = watchMaintenance(controller, silentLog);
    onTestFinished(() => (stop.abort(), watching));
    const events = () => store.events.latest(10, "maintenance").reverse();
    await waitFor("two events", () => events().length === 2, { timeoutMs: 90_000 });
    expect(events()).toMatchObject([
      { kind: "left-drained", subject: "node1", message: expect.stringContaining("Waiting for it: db") },
      { kind: "back", subject: "node1" },
    ]);
    await succeeds(maintain(...flags, "--run", command));
    expect([logged(), await everOn("db"), await record()]).toEqual([["node1"], [1], undefined]);
  });
});
