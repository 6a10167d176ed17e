// A worker thread: it answers each case that it is sent with the results.
import { parentPort } from "node:worker_threads";
import { Random } from "../../dist/base/random.js";
import { MINUTE } from "../../dist/base/units.js";
import { settingsSchema } from "../../dist/config/settings.js";
import { compare } from "../../dist/simulation/replay/compare.js";
import { PEAK, sampleOf, scenarioOfTrace } from "../../dist/simulation/replay/scenario.js";
import { readTrace } from "../../dist/simulation/replay/trace-file.js";
import { syntheticTrace } from "./synthetic.js";

const STEPS_A_DAY = 288;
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

/** Pins all but a `share` of the services, which are drawn by the seed and not by their load. */
function withMovable(scenario, share, seed) {
  const { services } = scenario.swarm;
  const free = new Set(new Random(seed).shuffle([...services]).slice(0, Math.round(share * services.length)));
  const pinned = (service) => ({ ...service, labels: { ...service.labels, "swarmopt.move": "never" } });
  const swarm = { ...scenario.swarm, services: services.map((each) => (free.has(each) ? each : pinned(each))) };
  return { ...scenario, swarm };
}

/** The hot hours that no placement avoids, because one replica alone overloads a node. */
function unavoidableHours(
  {
    swarm: {
      nodes: [node],
    },
    replicas,
    steps,
  },
  hot,
) {
  let count = 0;
  for (let step = 0; step < steps; step++)
    count += Number(replicas.some(({ cpu, memory }) => cpu[step] > hot * node.cpu || memory[step] > hot * node.memory));
  return (count * 24) / STEPS_A_DAY;
}

/** One comparison of the spread, the evictor and the default planner. */
async function runCase({ setup, seed, days, share, data }) {
  const load = days ? onDays(loadOf(setup, data), days) : loadOf(setup, data);
  const settings = settingsSchema.parse({ plan: { seed } });
  const sizing = { nodes: setup.nodes, peak: PEAK, step: 5 * MINUTE, seed };
  const scenario = withMovable(scenarioOfTrace(sampleOf(load, setup.replicas, seed), sizing), share, seed);
  const { results, evictorFrontier } = await compare(scenario, settings, [settings.plan.planner]);
  const [spread, evictor, ours] = results;
  return {
    spread,
    evictor,
    ours,
    frontier: evictorFrontier,
    unavoidable: unavoidableHours(scenario, settings.policy.hot),
  };
}

parentPort.on("message", async (job) => parentPort.postMessage(await runCase(job)));
