import { describe, expect, test } from "vitest";
import { silentLog } from "../../../src/base/log.js";
import { HOUR, MINUTE, SECOND } from "../../../src/base/units.js";
import { SwarmError } from "../../../src/cluster/swarm.js";
import { ClaimHeldError, withClaim } from "../../../src/control/maintenance/claim.js";
import { readMaintenance } from "../../../src/control/maintenance/record.js";
import { findingsOf, maintenanceBlocker } from "../../../src/control/maintenance/status.js";
import { MaintenanceWatch } from "../../../src/control/maintenance/watch.js";
import { Store } from "../../../src/store/store.js";

const TIMING = { renewMs: 10, expiryMs: 1000 };
const RUNNER = { token: "t", hostname: "m1", pid: 1, aliveAt: 0 };
const entry = (rest) => ({
  nodeId: "n",
  hostname: "node2",
  since: 0,
  phase: "drained",
  wasDrained: false,
  replicas: { db: 1 },
  excused: [],
  dataMoves: [],
  ...rest,
});

/** A swarm of one drained node, for which a database waits, and one Config. */
function swarmWith(maintenance) {
  const node = { id: "n", hostname: "node2", state: "ready", availability: "drain" };
  const state = { nodes: [node], services: [{ id: "db", name: "db", replicas: 1 }], tasks: [] };
  let record;
  const put = (labels) => (record = { name: "swarmopt-maintenance", labels, version: (record?.version ?? 0) + 1 });
  const write = async (seen, labels) => {
    if (seen?.version !== record?.version) throw new SwarmError("conflict", "out of sequence");
    put(labels);
  };
  const set = (value) => put({ "swarmopt.state": JSON.stringify(value) });
  if (maintenance) set(maintenance);
  return {
    node,
    state,
    set,
    read: async () => state,
    nodes: async () => state.nodes,
    records: async () => (record ? [record] : []),
    createRecord: (_, labels) => write(undefined, labels),
    updateRecord: write,
    removeRecord: async () => (record = undefined),
  };
}

describe("the claim", () => {
  test("goes to one of two that start together, holds rounds back, and leaves nothing behind", async () => {
    const swarm = swarmWith();
    let release;
    const held = new Promise((resolve) => (release = resolve));
    const runs = [0, 1].map(() => withClaim(swarm, () => held, TIMING));
    await expect(Promise.race(runs)).rejects.toThrow(ClaimHeldError);
    expect(await maintenanceBlocker(swarm, Date.now())).toMatchObject({ code: "paused" });
    release("done");
    expect(await Promise.any(runs)).toBe("done");
    expect([await swarm.records(), await maintenanceBlocker(swarm, Date.now())]).toEqual([[], undefined]);
  });

  test("is taken from a dead runner, and one that has lost it can write no more", async () => {
    const swarm = swarmWith({ runner: RUNNER });
    const lose = (claim) => (swarm.set({ runner: RUNNER }), claim.take(entry()));
    await expect(withClaim(swarm, lose, TIMING)).rejects.toThrow(/took this maintenance over/);
    expect(await readMaintenance(swarm)).toEqual({ runner: RUNNER, nodes: [] });
  });

  test("is taken from a runner whose last write shows late, as after an election", async () => {
    const swarm = swarmWith({ runner: RUNNER });
    const claiming = withClaim(swarm, async () => "taken", TIMING);
    setTimeout(() => swarm.set({ runner: { ...RUNNER, aliveAt: 1 } }), 5);
    expect(await claiming).toBe("taken");
  });

  test("notes a failure on the node, which doctor then reports as one", async () => {
    const swarm = swarmWith();
    const findings = async () => findingsOf(await readMaintenance(swarm), swarm.state, HOUR);
    await withClaim(swarm, (claim) => claim.take(entry()), TIMING);
    expect(await findings()).toMatchObject([{ status: "warn", fix: expect.stringContaining("maintain node2 --done") }]);
    const failing = async (claim) => (await claim.take(entry()), Promise.reject(new Error("It broke.")));
    await expect(withClaim(swarm, failing, TIMING)).rejects.toThrow();
    expect(await findings()).toMatchObject([{ status: "fail", message: expect.stringMatching(/it: db\..*It broke/) }]);
  });
});

describe("the daemon's watch", () => {
  function stage(maintenance) {
    const [swarm, store] = [swarmWith(maintenance), Store.inMemory()];
    const start = () => new MaintenanceWatch({ swarm, store }, silentLog);
    const look = async (watch, time) => {
      await watch.look(time, time);
      return store.events
        .latest(10, "maintenance")
        .map(({ kind, subject }) => `${subject} ${kind}`)
        .reverse();
    };
    return { swarm, start, look };
  }

  test("reports a long maintenance once, also across a restart, and then the return", async () => {
    const { swarm, start, look } = stage({ nodes: [entry()] });
    expect(await look(start(), HOUR)).toEqual([]);
    expect(await look(start(), 3 * HOUR)).toEqual(["node2 left-drained"]);
    const watch = start();
    expect(await look(watch, 4 * HOUR)).toHaveLength(1);
    swarm.node.availability = "active";
    await look(watch, 5 * HOUR);
    expect(await look(watch, 6 * HOUR)).toEqual(["node2 left-drained", "node2 back"]);
  });

  test("reports a stopped run at once", async () => {
    const { start, look } = stage({ nodes: [entry({ owner: "t", stopped: "It broke." })] });
    expect(await look(start(), SECOND)).toEqual(["node2 left-drained"]);
  });

  test("reports a runner that has fallen silent, but not for the time that the swarm was", async () => {
    const nodes = [entry({ owner: "t" })];
    const { swarm, start, look } = stage({ runner: RUNNER, nodes });
    const watch = start();
    await look(watch, 0);
    swarm.set({ runner: { ...RUNNER, aliveAt: 1 }, nodes });
    expect(await look(watch, MINUTE)).toEqual([]);
    watch.missedSwarm(2 * MINUTE);
    expect(await look(watch, 3 * MINUTE)).toEqual([]);
    expect(await look(watch, 4 * MINUTE)).toEqual(["node2 left-drained"]);
  });

  test("says nothing of a node that its operator keeps drained", async () => {
    const { start, look } = stage({ nodes: [entry({ wasDrained: true })] });
    expect(await look(start(), 3 * HOUR)).toEqual([]);
  });
});
