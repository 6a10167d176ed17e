// A worker thread: it answers each case that it is sent with the results.
import { parentPort } from "node:worker_threads";
import { Random } from "../../dist/base/random.js";
import { settingsSchema } from "../../dist/config/settings.js";
import { compare } from "../../dist/simulation/replay/compare.js";
import { scenarioOf, STEPS_A_DAY } from "./cases.js";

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
  const settings = settingsSchema.parse({ plan: { seed } });
  const scenario = withMovable(scenarioOf({ setup, seed, days, data }), share, seed);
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
