import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { SwarmError } from "../../../dist/cluster/swarm.js";
import { LeaseHeldError, LeaseLostError, withLease } from "../../../dist/control/actions/lease.js";
import { readLedger } from "../../../dist/control/actions/ledger.js";
import { Writer } from "../../../dist/control/actions/writer.js";

/** One versioned record, since a real swarm cannot be made to stall a holder or skew its clock. */
function recordStore() {
  let record;
  const write = (version, name, labels) => {
    if (version !== record?.version) throw new SwarmError("conflict", "update out of sequence");
    record = { name, labels, version: (version ?? 0) + 1 };
  };
  return {
    records: async () => (record ? [record] : []),
    createRecord: async (name, labels) => write(undefined, name, labels),
    updateRecord: async ({ version, name }, labels) => write(version, name, labels),
  };
}

test("a holder that keeps renewing keeps the lease, however old its timestamp", async () => {
  const swarm = recordStore();
  const holder = { token: "t", actor: "daemon", hostname: "far", processSpace: "other", pid: 7, since: 0 };
  const labels = { "swarmopt.state": JSON.stringify({ holder }) };
  await swarm.createRecord("swarmopt-lease", labels);
  const rival = withLease(swarm, "cron", async () => {});
  await sleep(10);
  await swarm.updateRecord((await swarm.records())[0], labels);
  await expect(rival).rejects.toThrow(LeaseHeldError);
  await expect(rival).rejects.toThrow("daemon on far, pid 7");
});

test("a stalled holder loses the lease, and can then write nothing", async () => {
  const swarm = { ...recordStore(), node: async () => ({ spec: { Availability: "active" } }) };
  swarm.updateNode = () => expect.unreachable();
  const stalled = { renewMs: 60_000, expiryMs: 50 };
  const work = async (lease) => {
    await withLease(
      swarm,
      "standby",
      async () => {
        await expect(new Writer(swarm, lease).pause("a", "m1")).rejects.toThrow(LeaseLostError);
        await expect(lease.setJournal(undefined)).rejects.toThrow(LeaseLostError);
        expect((await readLedger(swarm)).holder.actor).toBe("standby");
      },
      stalled,
    );
  };
  await withLease(swarm, "daemon", work, stalled);
});

test("the lease is given back when the work fails", async () => {
  const swarm = recordStore();
  await expect(withLease(swarm, "cron", () => Promise.reject(new Error("boom")))).rejects.toThrow("boom");
  expect((await readLedger(swarm)).holder).toBeUndefined();
});
