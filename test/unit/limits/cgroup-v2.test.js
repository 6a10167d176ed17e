import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Enforcer } from "../../../src/agent/limits/enforcer.js";
import { silentLog } from "../../../src/base/log.js";
import { fakeEngine, scratchFolder, taskContainer, writeFiles } from "../../support/fake-host.js";

const MIB = 1024 ** 2;
const IDS = ["a", "b"].map((letter) => letter.repeat(64));

/** How runc turns shares into a weight, by its version. */
const RUNC = {
  "1.2.6": (shares) => 1 + Math.floor(((shares - 2) * 9999) / 262_142),
  "1.3.2+ds1": (shares) => {
    const log = Math.log2(shares);
    if (shares <= 2 || shares >= 262_144) return shares <= 2 ? 1 : 10_000;
    return Math.ceil(10 ** ((log * log + 125 * log) / 612 - 7 / 34));
  },
};

/** Two tasks on a cgroup v2 node under systemd, which the lab cannot show. `units` holds each scope's CPUWeight. */
function node({ runc = "1.2.6", runtime = "runc", parent = "system.slice", inSight = true } = {}) {
  const root = scratchFolder();
  const tree = join(root, "sys/fs/cgroup");
  const scope = (id) => `${parent}/docker-${id}.scope`;
  writeFiles(tree, { "cgroup.controllers": "cpu memory\n" });
  for (const id of IDS) writeFiles(join(tree, scope(id)), { "cpu.weight": "100\n", "memory.low": "0\n" });
  writeFiles(root, { "proc/77/cgroup": IDS.join("\n") });
  const containers = Object.fromEntries(
    IDS.map((id) => [id, taskContainer({ HostConfig: { CpusetCpus: "", CpuShares: 0 } })]),
  );
  const units = Object.fromEntries(IDS.map((id) => [id, 100]));
  const reload = () => IDS.forEach((id) => writeFileSync(join(tree, scope(id), "cpu.weight"), `${units[id]}\n`));
  const engine = fakeEngine(containers);
  const answers = {
    "/containers/json": IDS.map((Id) => ({ Id, Labels: containers[Id].Config.Labels })),
    "/info": { CgroupVersion: "2" },
    "/version": { Components: [{ Name: runtime, Version: runc }] },
  };
  const client = {
    ...engine,
    get: async (path) => answers[path] ?? engine.get(path),
    async post(path, _query, { CpuShares }) {
      const id = path.split("/")[2];
      containers[id].HostConfig.CpuShares = CpuShares;
      units[id] = RUNC[runc](CpuShares);
      writeFileSync(join(tree, scope(id), "cpu.weight"), `${units[id]}\n`);
    },
  };
  const settings = { agent: { hostRoot: inSight ? root : scratchFolder() }, dataDir: scratchFolder() };
  const enforcer = new Enforcer({ client, engine: { nodeId: "n1", cpu: 4 }, settings, log: silentLog });
  const orders = (fixed) => {
    const services = fixed ? [{ service: "web", fixed }] : [];
    return { manager: "m1", revision: 0, traced: false, lapseAfter: 60_000, services };
  };
  return {
    enforcer,
    orders,
    reload,
    read: (name) => IDS.map((id) => parseInt(readFileSync(join(tree, scope(id), name), "utf8"))),
    protect: (group, low) => writeFiles(join(tree, group), { "memory.low": `${low}\n` }),
    obey: async (fixed) => {
      enforcer.take(orders(fixed));
      await enforcer.pass();
      await enforcer.pass();
      return enforcer.enforcement.statuses;
    },
  };
}

describe.each(Object.keys(RUNC))("with runc %s", (runc) => {
  test.each([true, false])(
    "weights and their reset outlast a reload of systemd (cgroups in sight: %s)",
    async (inSight) => {
      const { obey, reload, read } = node({ runc, inSight });
      for (const cpuWeight of [1, 2, 25, 39, 99, 101, 500, 1000, 9999, 10_000]) {
        expect(await obey({ cpuWeight })).toMatchObject(IDS.map(() => ({ inForce: true, actual: cpuWeight })));
        reload();
        expect(read("cpu.weight")).toEqual([cpuWeight, cpuWeight]);
      }
      expect(await obey()).toEqual([]);
      reload();
      expect(read("cpu.weight")).toEqual([100, 100]);
    },
  );
});

test("with the cgroups out of sight, a weight is not guessed at for an unknown runtime", async () => {
  const { obey, read } = node({ runtime: "other", inSight: false });
  const [status] = await obey({ cpuWeight: 500 });
  expect(status).toMatchObject({ inForce: false, note: expect.stringContaining("agent.hostRoot") });
  expect(read("cpu.weight")).toEqual([100, 100]);
});

describe("a soft memory limit", () => {
  const memory = 64 * MIB;
  const failed = (cure) => IDS.map(() => ({ inForce: false, note: expect.stringContaining(cure) }));
  const inForce = IDS.map(() => ({ inForce: true, actual: memory }));

  test("fails until its slice covers every task, and is still lifted", async () => {
    const fixed = { memory };
    const { obey, protect, read } = node();
    for (const low of [0, memory]) {
      protect("system.slice", low);
      expect(await obey(fixed)).toMatchObject(failed("`systemctl set-property system.slice MemoryLow=128M`"));
    }
    for (const low of [2 * memory, "max"]) {
      protect("system.slice", low);
      expect(await obey(fixed)).toMatchObject(inForce);
    }
    protect("system.slice", 0);
    await obey(fixed);
    expect(await obey()).toEqual([]);
    expect(read("memory.low")).toEqual([0, 0]);
  });

  test("needs every group above it, and room for what their other children claim", async () => {
    const { obey, protect } = node({ parent: "apps/shop" });
    protect("apps/other", 10 * MIB);
    const cures = ["echo 128M > /sys/fs/cgroup/apps/shop/memory.low", "echo 138M > /sys/fs/cgroup/apps/memory.low"];
    expect(await obey({ memory })).toMatchObject(failed(`\`${cures[0]}\` and \`${cures[1]}\``));
    protect("apps/shop", 128 * MIB);
    expect(await obey({ memory })).toMatchObject(failed(`run \`${cures[1]}\``));
    protect("apps", 138 * MIB);
    expect(await obey({ memory })).toMatchObject(inForce);
  });

  test("shows as failed to a command, with no agent running", async () => {
    const { enforcer, orders, protect } = node();
    protect("system.slice", memory);
    expect((await enforcer.enforceOnce(orders({ memory }))).statuses).toMatchObject(failed("MemoryLow=128M"));
    expect((await enforcer.look()).statuses).toMatchObject(failed("MemoryLow=128M"));
  });
});
