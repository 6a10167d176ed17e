import { expect, test } from "vitest";
import { DAY } from "../../../src/base/units.js";
import { forecast } from "../../../src/capacity/growth.js";
import { capacityOf } from "../../../src/capacity/report.js";
import { renderCapacity } from "../../../src/cli/render/capacity.js";
import { NOW, readingsOf, SHAPES } from "../../support/growth-shapes.js";
import { cluster, GIB, settingsWith } from "../../support/snapshots.js";

test.each(Object.keys(SHAPES))("%s is told from two weeks of it, at any phase", (shape) => {
  for (let seed = 1; seed <= 20; seed++) {
    const found = forecast(readingsOf(shape, { days: 14, seed, noise: 0 }), 100, NOW);
    expect(found.trend).toBe(SHAPES[shape].rate > 0 ? "growing" : "steady");
    expect(found.bytesPerDay ?? 0).toBeCloseTo(SHAPES[shape].rate);
  }
});

test("the range holds the true day, and confidence grows with the history", () => {
  const [short, long] = [5, 14].map((days) => forecast(readingsOf("growth", { days }), 100, NOW));
  expect([short.confidence, long.confidence]).toEqual(["low", "high"]);
  expect(long.daysLeft.likely).toBeCloseTo(30, -0.5);
  expect(short.daysLeft.soonest).toBeLessThan(30);
  expect(short.daysLeft.latest).toBeGreaterThan(30);
});

test("it is the daily peak that fills a node", () => {
  for (let seed = 1; seed <= 10; seed++) {
    const { daysLeft } = forecast(readingsOf("growth under a daily cycle", { days: 14, seed, noise: 0 }), 100, NOW);
    expect(Math.abs(daysLeft.likely - 25)).toBeLessThan(1.5);
  }
});

test.each([
  ["no readings", [], NOW, /not been measured$/],
  ["three days", readingsOf("growth", { days: 3 }), NOW, /takes 4 days/],
  ["old readings", readingsOf("growth", { days: 14 }), NOW + DAY, /lately/],
  ["half of each day", readingsOf("growth", { days: 14 }).filter((_, hour) => hour % 24 >= 12), NOW, /takes 4 days/],
])("growth is unknown with %s", (_name, readings, now, reason) => {
  expect(forecast(readings, 100, now)).toMatchObject({ trend: "unknown", reason: expect.stringMatching(reason) });
});

test("the report says when a disk is full, and what it cannot tell", async () => {
  const snapshot = cluster({ nodes: [{ role: "manager" }], services: {} });
  const disk = readingsOf("growth", { days: 14, noise: 0 }).map(({ at, used }) => ({
    at,
    disk: { used: used * GIB, total: 100 * GIB },
  }));
  const report = await capacityOf({ snapshot, history: new Map([["n1", disk]]), now: NOW }, {}, settingsWith().plan);
  expect(renderCapacity(report, {}, snapshot).join("\n")).toMatch(
    /n1 disk +70 GiB of 100 GiB +1.0 GiB +30 days +high, from 14 days\n\nThe growth of memory on n1 is unknown/,
  );
});
