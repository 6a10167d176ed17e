import { MINUTE } from "../../dist/base/units.js";
import { PEAK, sampleOf, scenarioOfTrace } from "../../dist/simulation/replay/scenario.js";
import { readTrace } from "../../dist/simulation/replay/trace-file.js";
import { syntheticTrace } from "./synthetic.js";

export const STEPS_A_DAY = 288;
const traces = new Map();

function loadOf({ file, replicas }, data) {
  if (file === undefined) return syntheticTrace(replicas, 48, 1);
  if (!traces.has(file)) traces.set(file, readTrace(`${data}/data/${file}`).replicas);
  return traces.get(file);
}

function onDays(load, [first, last]) {
  const cut = (series) => series.slice((first - 1) * STEPS_A_DAY, last * STEPS_A_DAY);
  return load.map((replica) => ({ ...replica, cpu: cut(replica.cpu), memory: cut(replica.memory) }));
}

export function scenarioOf({ setup, seed, days, data }) {
  const load = days ? onDays(loadOf(setup, data), days) : loadOf(setup, data);
  const sizing = { nodes: setup.nodes, peak: PEAK, step: 5 * MINUTE, seed };
  return scenarioOfTrace(sampleOf(load, setup.replicas, seed), sizing);
}
