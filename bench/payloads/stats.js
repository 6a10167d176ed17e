import { readFileSync } from "node:fs";
import { usageBetween } from "../../dist/agent/counters.js";
import { countersFromStats } from "../../dist/agent/stats-counters.js";
import { statsSchema } from "../../dist/docker/local-stats.js";

const NONE = { periods: 0, throttledPeriods: 0, diskRead: 0, diskWrite: 0, networkIn: 0, networkOut: 0 };

const EXPECTED = {
  "stats/cgroup-v1.json": [
    {
      at: Date.UTC(2017, 11, 6, 0, 42, 3, 835),
      cpuSeconds: 0.212198028,
      memory: 647_168,
      diskRead: 823_296,
      diskWrite: 122_880,
      networkIn: 1230,
    },
  ],
  "stats/cgroup-v2.json": [
    {
      at: Date.UTC(2023, 3, 25, 11, 3, 28, 719),
      cpuSeconds: 0.999478,
      memory: 234_647_552,
      diskRead: 167_936,
      networkIn: 1296,
    },
  ],
  // Windows counts in units of 100 ns.
  "stats/windows.json": [{ at: Date.UTC(2017, 0, 11, 8, 32, 46, 241), cpuSeconds: 53.671875, memory: 59_961_344 }],
  // 52,772,864 bytes less 77,824 of inactive files; then the container has stopped, which is no reading.
  "stats/stopping.ndjson": [
    {
      at: Date.UTC(2021, 5, 3, 7, 47, 21, 130),
      cpuSeconds: 0.658318598,
      memory: 52_695_040,
      periods: 9,
      throttledPeriods: 6,
      networkIn: 382,
      networkOut: 96,
    },
    undefined,
  ],
};

export function statsChecks(folder) {
  const readings = (file) => {
    const text = readFileSync(`${folder}/${file}`, "utf8").trim();
    const answers = file.endsWith(".ndjson") ? text.split("\n") : [text];
    return answers.map((answer) => countersFromStats(statsSchema.parse(JSON.parse(answer))));
  };
  const stream = "stats/cgroup-v1-throttled.ndjson";
  // In 1.006 s: 87,501,203 ns of CPU, ten periods that were all throttled, and 202 bytes.
  const rates = {
    cpu: 0.087,
    memory: 9_924_608,
    throttled: 1,
    diskRead: 0,
    diskWrite: 0,
    networkIn: 201,
    networkOut: 0,
  };
  return [
    ...Object.entries(EXPECTED).map(([file, all]) => [
      file,
      "counters",
      readings(file),
      all.map((each) => each && { ...NONE, ...each }),
    ]),
    [stream, "rates", usageBetween(...readings(stream)), rates],
  ];
}
