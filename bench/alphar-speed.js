// How long one decision takes for a large swarm.
import { allocate } from "../dist/allocation/allocate.js";
import { loadAlphaR } from "../dist/allocation/model.js";
import { percentile } from "../dist/base/collections.js";
import { Random } from "../dist/base/random.js";
import { Episode } from "../dist/simulation/latency/episode.js";
import { generateTenant } from "../dist/simulation/latency/generate.js";
import { scenarioOf } from "../dist/simulation/latency/scenario.js";
import { fullProfile } from "./alphar/rivals.js";

const SIZING = { cores: 400, utilisation: { cpu: 0.6, memory: 0.6, disk: 0.5 }, hogs: [] };

function episodeOf(applications, size) {
  const random = new Random(1);
  const tenants = Array.from({ length: applications }, (_, index) => generateTenant(random, `app${index}`, size, 2));
  return new Episode(scenarioOf(tenants, SIZING), random);
}

/** A generated request stops at 60 calls, so one large application is given its edges here: four to each function. */
function entangled({ applications: [application], ...rest }) {
  const services = [...application.apis, ...application.functions];
  const apis = services.slice(0, 50).map((each) => ({ ...each, requestsPerSecond: 10 }));
  const functions = services.slice(50).map((each) => ({ ...each, callsPerSecond: 4 }));
  const edges = functions.flatMap(({ service }, at) =>
    [0, 1, 2, 3].map((k) => ({ api: apis[(at + k) % 50].service, function: service, callsPerSecond: 1, meanTime: 2 })),
  );
  return { ...rest, applications: [{ ...application, apis, functions, edges }] };
}

function timed(work, runs) {
  return Array.from({ length: runs }, () => {
    const start = performance.now();
    work();
    return performance.now() - start;
  });
}

export async function run({ short }) {
  const model = loadAlphaR();
  const runs = short ? 2 : 20;
  const rows = [
    ["40 applications of 25", episodeOf(40, 25), (observation) => observation],
    ["1 application of 1,000", episodeOf(1, 1000), entangled],
    ["1,000 applications of 1", episodeOf(1000, 1), (observation) => observation],
  ].map(([name, episode, shape]) => {
    const observation = shape(episode.observation);
    const times = timed(() => allocate(observation, model), runs);
    const median = percentile(times, 50);
    const peer = percentile(
      timed(() => fullProfile().decide(episode), runs / 2),
      50,
    );
    const edges = observation.applications.flatMap((application) => application.edges).length;
    return [name, edges, median.toFixed(1), Math.max(...times).toFixed(1), (median / peer).toFixed(2)];
  });
  const columns = ["1,000 services as", "Edges", "Median ms", "Slowest ms", "Over FullProfile's time"];
  const notes = [
    `${runs} decisions each, from observation to shares. The first row includes the process's cold start.`,
  ];
  return [{ title: "AlphaR's decision time", columns, rows, notes }];
}
