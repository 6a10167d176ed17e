import { writeFile } from "node:fs/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { silentLog } from "../../../src/base/log.js";
import { MINUTE } from "../../../src/base/units.js";
import { SwarmError } from "../../../src/cluster/swarm.js";
import { Health } from "../../../src/control/health.js";
import { Jobs } from "../../../src/control/jobs.js";
import { feedWatchdog } from "../../../src/control/systemd.js";

vi.mock("node:fs/promises", () => ({ writeFile: vi.fn(async () => {}) }));

function supervised() {
  vi.useFakeTimers();
  vi.stubEnv("SWARMOPT_HEARTBEAT_FILE", "heartbeat");
  onTestFinished(() => void vi.useRealTimers().unstubAllEnvs());
  const health = new Health();
  feedWatchdog(health);
  const beatsDuring = (work) => {
    writeFile.mockClear();
    work();
    return writeFile.mock.calls.length > 0;
  };
  const beatsAfter = (minutes) => {
    vi.advanceTimersByTime(minutes * MINUTE);
    return beatsDuring(() => vi.advanceTimersByTime(MINUTE / 6));
  };
  return { health, jobs: new Jobs(health, silentLog), beatsDuring, beatsAfter };
}

test("a fault gets five minutes to pass before the daemon is given up", () => {
  const { health, beatsAfter } = supervised();
  health.failed("reports", "The disk is full.");
  expect([beatsAfter(4), beatsAfter(1)]).toEqual([true, false]);
  health.worked("reports");
  expect(beatsAfter(0)).toBe(true);
});

test.each(["swarm", "config", "log"])("a restart could not cure a fault of the %s, so none is asked for", (part) => {
  const { health, beatsAfter } = supervised();
  health.failed(part, "broken");
  expect(beatsAfter(60)).toBe(true);
});

test("a move is never cut short for a fault, unless the move itself hangs", () => {
  const { health, jobs, beatsDuring, beatsAfter } = supervised();
  health.failed("spans", "The disk is full.");
  expect(beatsAfter(6)).toBe(false);
  const endlessMove = (onMove) => new Promise(() => onMove());
  expect(beatsDuring(() => jobs.unlessBusy("round", endlessMove))).toBe(true);
  expect(beatsAfter(20)).toBe(true);
  jobs.checkProgress(25 * MINUTE);
  expect(beatsAfter(6)).toBe(true);
  jobs.checkProgress(25 * MINUTE);
  expect(beatsAfter(0)).toBe(false);
  expect(health.faultOf("rounds").reason).toMatch(/no progress/);
});

test("one round that is lost to Docker is excused, and two in a row are not", async () => {
  const { health, jobs } = supervised();
  const failingAfter = async (work) => {
    jobs.unlessBusy("round", work);
    await jobs.idle();
    return health.faults().map(({ part }) => part);
  };
  const away = () => Promise.reject(new SwarmError("unavailable", "No leader."));
  expect(await failingAfter(away)).toEqual([]);
  expect(await failingAfter(away)).toEqual(["rounds"]);
  expect(await failingAfter(async () => {})).toEqual([]);
});
