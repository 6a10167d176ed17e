import { readContention } from "../../src/control/contention.js";
import { reportSchema } from "../../src/protocol/report.js";
import { Store } from "../../src/store/store.js";
import { reportOf } from "./reports.js";
import { cluster, settingsWith } from "./snapshots.js";

export const ONE_CORE = { cpu: 1, memory: 2 ** 32 };

/** Stores a 10 s sample of n1, which has one core. `tasks` is by service. */
export function addSample(store, { tasks, busy = { cpu: 1 }, node, ...facts }, at = Date.now()) {
  const rows = Object.entries(tasks).map(([service, task]) => ({ taskId: service, service, ...task }));
  const report = reportOf({ at, node, tasks: rows, host: ONE_CORE, measuresWaits: true, ...facts });
  Object.assign(report.samples[0], busy && { busy });
  store.addReport(reportSchema.parse(report), at);
}

/** Two nodes, with one replica of each service on the first. */
export function swarmOf(names, specs = {}) {
  return cluster({
    nodes: [{}, {}],
    services: Object.fromEntries(names.map((name) => [name, { on: [1], ...specs[name] }])),
  });
}

/** What a manager finds after these samples, the last of which ends now. `earlier` is one of a minute ago. */
export function contentionAfter(samples, { specs, earlier, paused } = {}) {
  const [store, now] = [Store.inMemory(), Date.now()];
  if (earlier) addSample(store, earlier, now - 65_000);
  samples.forEach((sample, index) => addSample(store, sample, now - 10_000 * (samples.length - 1 - index)));
  const snapshot = swarmOf(Object.keys(samples[0].tasks), specs);
  const contention = readContention(store, { snapshot, paused }, settingsWith());
  store.close();
  return contention;
}

/** web waits for the CPU that batch takes. */
export const CPU_HOG = {
  tasks: {
    web: { cpu: 0.2, waits: { cpu: 0.3 } },
    batch: { cpu: 0.7, waits: { cpu: 0.3, neverIdle: true } },
    small: { cpu: 0.1 },
    idle: {},
  },
};
