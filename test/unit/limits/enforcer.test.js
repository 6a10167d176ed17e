import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { disksOf } from "../../../src/agent/limits/disks.js";
import { Enforcer } from "../../../src/agent/limits/enforcer.js";
import { LatestOrders } from "../../../src/agent/limits/latest-orders.js";
import { silentLog } from "../../../src/base/log.js";
import { fakeEngine, scratchFolder, taskContainer, writeFiles } from "../../support/fake-host.js";

const ID = "c".repeat(64);
const GROUP = `sys/fs/cgroup/docker/${ID}`;

const orders = (services, more) => ({
  manager: "m1",
  revision: 0,
  traced: false,
  lapseAfter: 60_000,
  services,
  ...more,
});
const web = (fixed) => [{ service: "web", fixed }];

/** A cgroup v2 node behind a proxy that forbids updates, which the lab cannot show. */
function node() {
  const hostRoot = writeFiles(scratchFolder(), {
    "sys/fs/cgroup/cgroup.controllers": "cpu",
    "sys/fs/cgroup/cpuset.cpus.effective": "0-3\n",
    [`${GROUP}/cpu.weight`]: "123\n",
  });
  const container = taskContainer();
  const client = fakeEngine({ [ID]: container });
  const get = client.get.bind(client);
  client.get = async (path) => {
    const answer = await get(path);
    return path === "/containers/json" ? answer.map(({ Id }) => ({ Id, Labels: container.Config.Labels })) : answer;
  };
  client.post = () => Promise.reject(new Error("forbidden"));
  const dataDir = join(scratchFolder(), "data");
  const settings = { agent: { hostRoot }, dataDir };
  const weightFile = join(hostRoot, GROUP, "cpu.weight");
  return {
    client,
    dataDir,
    weightFile,
    weight: () => Number(readFileSync(weightFile, "utf8")),
    start: () => new Enforcer({ client, engine: { nodeId: "n1", cpu: 4 }, settings, log: silentLog }),
  };
}

async function obey(enforcer, services) {
  enforcer.take(orders(services));
  await enforcer.pass();
  return enforcer.enforcement?.statuses;
}

test("with no limits, it asks Docker nothing and writes no file", async () => {
  const { client, start } = node();
  const enforcer = start();
  expect(await obey(enforcer, [])).toBeUndefined();
  expect([client.calls, enforcer.hasRecord]).toEqual([[], false]);
});

test("it mends drift, and a restarted one keeps fixed limits and still knows the original", async () => {
  const { start, weight, weightFile } = node();
  await obey(start(), web({ cpuWeight: 500 }));
  writeFileSync(weightFile, "200\n");
  const restarted = start();
  await restarted.pass();
  expect(weight()).toBe(500);
  expect(await obey(restarted, [])).toEqual([]);
  expect(weight()).toBe(123);
});

test("a learned limit that an earlier release left behind is put back", async () => {
  const { start, weight, weightFile, dataDir } = node();
  const originals = { [ID]: { cpuWeight: { kind: "cpuWeight", value: 123 } } };
  writeFiles(dataDir, { "limits-n1.json": JSON.stringify({ originals }) });
  writeFileSync(weightFile, "700\n");
  await start().pass();
  expect(weight()).toBe(123);
});

test("targets are not saved, so they cannot outlast their manager", async () => {
  const { start } = node();
  const enforcer = start();
  await obey(enforcer, [{ service: "db", fixed: { cpuWeight: 500 }, target: 0.1 }]);
  expect(enforcer.enforcement.loop).toEqual({ holds: [] });
  const restarted = start();
  await restarted.pass();
  expect(restarted.enforcement.loop).toBeUndefined();
});

test("when its record is lost, it does not take its own limit for the original", async () => {
  const { start, weight, dataDir } = node();
  await obey(start(), web({ cpuWeight: 500 }));
  rmSync(dataDir, { recursive: true });
  const restarted = start();
  await obey(restarted, web({ cpuWeight: 500 }));
  await obey(restarted, []);
  expect(weight()).toBe(100);
});

test("it changes nothing whose original it cannot keep, and says why", async () => {
  const { start, weight, dataDir } = node();
  writeFileSync(dataDir, "a file where the folder should be");
  const enforcer = start();
  await expect(obey(enforcer, web({ cpuWeight: 500, cpuset: "1" }))).rejects.toThrow("--data-dir");
  expect(weight()).toBe(123);
  expect(enforcer.enforcement.statuses).toMatchObject([
    { kind: "cpuset", inForce: false, note: expect.stringContaining("controller is off") },
    { kind: "cpuWeight", inForce: false, actual: 123, note: expect.stringContaining("--data-dir") },
  ]);
});

test("agents follow the latest reset, then the manager with traces, until it falls silent", () => {
  const latest = new LatestOrders();
  latest.take(orders([], { manager: "a" }), 50_000);
  latest.take(orders([], { manager: "b", traced: true }), 0);
  expect(latest.current(50_000).manager).toBe("b");
  expect(latest.current(61_000).manager).toBe("a");
  const byHand = orders([], { manager: "c", revision: 5 });
  expect(latest.current(61_000, { orders: byHand, age: 1000 })).toBe(byHand);
  expect(latest.current(61_000, { orders: byHand, age: 60_000 }).manager).toBe("a");
});

test("finds the whole disks under a writable layer, a partition, LVM and btrfs, and none under NFS", () => {
  const mounts = [
    "1 0 0:50 / / rw - overlay overlay rw,lowerdir=/l,upperdir=/layers/1/fs,workdir=/w",
    "2 1 8:1 /docker/hosts /etc/hosts rw - ext4 /dev/sda1 rw",
    "3 1 0:51 / /data rw - btrfs /dev/mapper/vg-data rw",
    "4 1 0:52 / /shared rw - nfs4 nas:/export rw",
  ];
  const root = writeFiles(scratchFolder(), {
    "proc/7/mountinfo": mounts.join("\n"),
    "proc/1/mountinfo": "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n2 1 259:0 / /layers rw - xfs /dev/nvme0n1 rw",
    "sys/block/sda/dev": "8:0\n",
    "sys/block/sda/sda1/partition": "1\n",
    "sys/block/loop0/dev": "7:0\n",
    "sys/block/dm-2/dm/name": "vg-data\n",
    "sys/class/block/dm-2/dev": "253:2\n",
  });
  mkdirSync(`${root}/sys/dev/block`, { recursive: true });
  symlinkSync("../../block/sda/sda1", `${root}/sys/dev/block/8:1`);
  const view = { proc: `${root}/proc`, sys: `${root}/sys` };
  expect(disksOf({ ...view, process: `${root}/proc/7` })).toEqual(["253:2", "259:0", "8:0"]);
  expect(disksOf(view)).toEqual(["8:0"]);
});
