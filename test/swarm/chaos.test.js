import { expect, test } from "vitest";
import { eventsIn, findingsIn, tally } from "../../bench/lab-chaos/check/index.js";
import { play } from "../../bench/lab-chaos/play.js";

// The short form of bench/lab-chaos.js. Most of its time is the standby's wait for the lease to expire.
test("a standby repairs a dead daemon's move beside deploys, SIGTERM leaves nothing, and a pause binds every manager", async () => {
  const faults = ["SIGTERM daemon", "kill -9 daemon for good"];
  const seed = Number(process.env.SEED ?? 1);
  const record = await play({ seed, seconds: 0, faults, patience: 120_000, log: () => {} });
  const counts = tally(eventsIn(record));
  console.info(counts);

  expect(findingsIn(record)).toEqual([]);
  expect(counts["faults during a move"]).toBe(2);
  expect(counts["moves repaired from another manager"]).toBeGreaterThan(0);
  expect(counts["rivals refused for a pause"]).toBeGreaterThan(0);
  expect(counts["user changes"]).toBeGreaterThan(0);
});
