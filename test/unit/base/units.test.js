import { expect, test } from "vitest";
import { parseByteRate, parseDuration, unitDoubt } from "../../../src/base/units.js";

test.each(["50MB", "50mb", "50m", "50M", "50MB/s", "50mb/s", "50 MiB/sec", "50MBps"])(
  "%s is 50 MiB a second",
  (text) => {
    expect(parseByteRate(text)).toBe(50 * 1024 ** 2);
  },
);

test.each(["400Mbit/s", "400mbit", "0.4 Gbits/sec"])("%s is 50 million bytes a second", (text) => {
  expect(parseByteRate(text)).toBe(50e6);
});

test.each(["50Mb/s", "50Mbps", "50mbps", "500kb/s", "1Gib/s"])("%s is refused as bits or bytes", (text) => {
  expect(parseByteRate(text)).toBeUndefined();
  expect(unitDoubt(text)).toMatch(/could be bits or bytes: write \d+[KMG]B\/s/);
});

test.each(["1M", "1,5h", "1h30", "5 parsecs", "-5m", "5m ago", "1h 5x", "1:30"])("%s is no duration", (text) => {
  expect(parseDuration(text)).toBeUndefined();
});

test("a capital M beside hours is minutes", () => {
  expect(parseDuration("1H30M")).toBe(5_400_000);
});
