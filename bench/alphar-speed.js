// How long one decision takes for a large swarm.
import { loadAlphaR } from "../dist/allocation/model.js";
import { decideTargets, evenTargets } from "../dist/allocation/targets.js";
import { percentile } from "../dist/base/collections.js";

const NODES = 100;
const response = { count: 300, mean: 8, p95: 20 };

/** One service in twenty takes requests, and each of the others is reached from up to four of those. */
function applicationOf(name, size) {
  const services = Array.from({ length: size }, (_, at) => `${name}_${at}`);
  const apis = services
    .splice(0, Math.ceil(size / 20))
    .map((service) => ({ service, requestsPerSecond: 10, response }));
  const edges = services.flatMap((service, at) =>
    apis.slice(0, 4).map((_, k) => ({
      api: apis[(at + k) % apis.length].service,
      function: service,
      callsPerSecond: 1,
      meanTime: 2,
    })),
  );
  const functions = services.map((service) => ({ service, callsPerSecond: 4, response }));
  return { name, source: "traces", apis, functions, edges, calls: [], response };
}

function observationOf(count, size) {
  const applications = Array.from({ length: count }, (_, at) => applicationOf(`app${at}`, size));
  const services = applications.flatMap(({ apis, functions }) => [...apis, ...functions].map(({ service }) => service));
  const nodes = Array.from({ length: NODES }, (_, id) => ({ id: String(id), cores: 8, cpu: 4, tenants: [] }));
  services.forEach((service, at) =>
    nodes[at % NODES].tenants.push({ service, tasks: 1, cpu: 0.3, disk: 1e5, waiting: 0.1 }),
  );
  return { applications, nodes, targets: evenTargets(services) };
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
    ["40 applications of 25", observationOf(40, 25)],
    ["1 application of 1,000", observationOf(1, 1000)],
    ["1,000 applications of 1", observationOf(1000, 1)],
  ].map(([name, observation]) => {
    const times = timed(() => decideTargets(observation, model), runs);
    const median = percentile(times, 50);
    const peer = percentile(
      timed(() => structuredClone(observation), runs),
      50,
    );
    const edges = observation.applications.flatMap((application) => application.edges).length;
    return [name, edges, median.toFixed(1), Math.max(...times).toFixed(1), (median / peer).toFixed(1)];
  });
  const columns = ["1,000 services as", "Edges", "Median ms", "Slowest ms", "Over copying its input"];
  const notes = [
    `${runs} decisions each, from observation to targets. The first row includes the process's cold start.`,
  ];
  return [{ title: "AlphaR's decision time", columns, rows, notes }];
}
