// Memory limits from the days before, held against the next day of a trace, beside KRR's rule and a control.
import { join } from "node:path";
import { percentile } from "../dist/base/collections.js";
import { DAY, MINUTE } from "../dist/base/units.js";
import { readTrace } from "../dist/simulation/replay/trace-file.js";
import { HEADROOM, MIB } from "../dist/sizing/headroom.js";
import { sizeTrace } from "../dist/sizing/trace.js";

const STEP = 5 * MINUTE;
const [STEPS, WINDOW] = [DAY / STEP, 14];
const peakOf = (values) => values.reduce((most, value) => Math.max(most, value), 0);

/** Each gives a limit in MiB from a replica's past. */
const RULES = {
  KRR: ({ memory }) => 1.15 * peakOf(memory),
  ours: (past) => sizeTrace([past], { step: STEP, since: WINDOW * DAY, minHistory: DAY })[0].sizes.memoryLimit / MIB,
  "ours, blind to a rise or fall": ({ memory }) => (1 + HEADROOM.usual) * peakOf(memory),
};

function score(replicas, rule) {
  const tally = { slack: 0, over: 0, count: 0 };
  for (const { service, cpu, memory } of replicas) {
    const days = memory.length / STEPS;
    for (let day = days > WINDOW ? WINDOW : 3; day < days; day++) {
      const past = (values) => values.subarray(Math.max(0, day - WINDOW) * STEPS, day * STEPS);
      const limit = rule({ service, cpu: past(cpu), memory: past(memory) });
      const next = memory.subarray(day * STEPS, (day + 1) * STEPS);
      tally.slack += Math.max(0, 1 - percentile(next, 95) / Math.max(limit, 1 / MIB));
      tally.over += Number(peakOf(next) > limit);
      tally.count++;
    }
  }
  return `${((100 * tally.slack) / tally.count).toFixed(1)}%, ${tally.over} of ${tally.count}`;
}

function traces(data) {
  const read = (name) => readTrace(join(data, "data", `${name}.csv.gz`)).replicas;
  const halves = (name) => {
    const all = read(name);
    const half = (parity) => all.filter((_, index) => index % 2 === parity);
    return [
      [name, all],
      ["its half that the rule was chosen on", half(0)],
      ["its other half", half(1)],
    ];
  };
  return [
    ...halves("google-2011/ten-days"),
    ...halves("bitbrains/month"),
    ["bitbrains/usage, chosen on", read("bitbrains/usage")],
  ];
}

function invented() {
  const memory = Float32Array.from(
    { length: 5 * STEPS },
    (_, step) => 500 + 100 * Math.sin((2 * Math.PI * step) / STEPS),
  );
  return [["a daily wave", [{ service: "wave", cpu: memory.map(() => 0.1), memory }]]];
}

export function run({ data, short }) {
  const rows = (short ? invented() : traces(data)).map(([name, replicas]) => [
    name,
    ...Object.values(RULES).map((rule) => score(replicas, rule)),
  ]);
  return [{ title: "Slack, and days over the limit", columns: ["trace", ...Object.keys(RULES)], rows }];
}
