import { expect, test } from "vitest";
import { eventsIn, findingsIn, tally } from "../../bench/lab-chaos/check/index.js";
import { play } from "../../bench/lab-chaos/play.js";

// The short form of bench/lab-chaos.js. Most of its time is the standby's wait for the lease to expire.
test("a standby repairs a dead daemon's move beside deploys, SIGTERM leaves nothing, and a pause binds every manager", async () => {
  const faults = ["SIGTERM daemon", "kill -9 daemon for good"];
  const record = await play({ seed: Number(process.env.SEED ?? 1), seconds: 0, faults, log: () => {} });
  const counts = tally(eventsIn(record));
  console.info(counts);

  expect(findingsIn(record)).toEqual([]);
  expect(counts).toMatchObject({
    "faults during a move": 2,
    "moves repaired from another manager": 1,
    "rivals refused for a pause": 1,
  });
  expect(counts["user changes"]).toBeGreaterThan(0);
});
