import fc from "fast-check";
import { Random } from "../../src/base/random.js";
import { GOALS } from "../../src/cluster/scores.js";
import { parseSnapshot } from "../../src/cluster/snapshot-file.js";

const GIB = 1024 ** 3;
const CONSTRAINTS = ["node.role == worker", "node.labels.zone != a", "node.labels.disk == ssd", "node.id != n0"];
const NFS = { type: "Volume", name: "nfs" };

/** Draws for one cluster. `rarity` scales every optional feature, so that some clusters are plain and some thorny. */
function dice(seed) {
  const random = new Random(seed);
  const rarity = random.pick([0.3, 1, 1, 2]);
  const sometimes = (chance, fields) => (random.next() < chance * rarity ? fields : {});
  const some = (items) => items.filter(() => random.next() < 0.7);
  return { random, sometimes, some };
}

function randomNode({ random, sometimes, some }, id, ids) {
  const cpu = random.pick([2, 4, 4, 8]);
  const memory = random.pick([4, 8, 16]) * GIB;
  return {
    id,
    cpu,
    memory,
    role: random.pick(["manager", "worker", "worker"]),
    failureRate: random.pick([0, 0.01, 0.03, 0.2]),
    price: random.pick([0, 1, 1, 2, 5]),
    platform: { os: "linux", architecture: "x86_64" },
    ...sometimes(0.15, { platform: { os: "linux", architecture: "aarch64" } }),
    ...sometimes(0.4, { genericResources: [{ kind: "gpu", amount: 1 + random.below(3) }] }),
    labels: {
      ...(random.next() < 0.9 && { zone: random.pick(["a", "b", "c"]) }),
      disk: random.pick(["ssd", "ssd", "hdd"]),
      ...sometimes(0.03, { "swarmopt.enable": "false" }),
      ...sometimes(0.1, { "swarmopt.price": "3" }),
    },
    ...sometimes(0.04, { availability: random.pick(["pause", "drain"]) }),
    ...sometimes(0.03, { state: "down" }),
    ...sometimes(0.3, { plugins: some([NFS]) }),
    ...sometimes(0.3, {
      outside: { cpu: 0.4 * cpu * random.next(), memory: Math.round(0.3 * memory * random.next()) },
    }),
    ...sometimes(0.15, { credibility: { speed: 2 * random.next(), idleness: 0.5, uptime: 0.99, success: 0.9 } }),
    ...sometimes(0.1, { distances: Object.fromEntries(some(ids).map((other) => [other, 4 * random.next()])) }),
  };
}

function randomService({ random, sometimes, some }, name, nodeIds) {
  const freed = { "swarmopt.move": random.pick(["overlap", "restart"]) };
  return {
    name,
    updateOrder: random.pick(["start-first", "start-first", "stop-first"]),
    labels: {
      ...(random.next() < 0.6 && freed),
      ...sometimes(0.04, { "swarmopt.enable": "false" }),
      ...sometimes(0.2, { "swarmopt.apart": random.pick(["x", "x", "y", "x,y"]) }),
      ...sometimes(0.4, { "swarmopt.prefer": random.pick(["performance", "cost"]) }),
    },
    ...sometimes(0.07, { mode: random.pick(["global", "replicated-job"]) }),
    ...sometimes(0.2, { constraints: [random.pick(CONSTRAINTS)] }),
    ...sometimes(0.25, { preferences: some(["node.labels.zone", "node.labels.disk"]) }),
    ...sometimes(0.15, { maxReplicasPerNode: 1 + random.below(2) }),
    ...sometimes(0.35, { reservations: { cpu: random.pick([0, 0.5, 1, 2]), memory: random.pick([0, 1, 2]) * GIB } }),
    ...sometimes(0.12, { hostPorts: [{ port: random.pick([0, 80, 80]), protocol: random.pick(["tcp", "udp"]) }] }),
    ...sometimes(0.08, { platforms: [{ os: "linux", architecture: "amd64" }] }),
    ...sometimes(0.08, { plugins: [NFS] }),
    ...sometimes(0.1, { genericResources: [{ kind: "gpu", amount: 1 + random.below(2) }] }),
    ...sometimes(0.06, { imageCheck: { usual: "same", nodes: { [random.pick(nodeIds)]: "other" } } }),
    ...sometimes(0.05, { mounts: [{ type: "bind", source: "/var/run/docker.sock" }] }),
    ...sometimes(0.06, { mounts: [{ type: "volume", source: "data", target: "/data" }] }),
    ...sometimes(0.08, { mounts: [{ type: "bind", source: "/etc/app", readOnly: true, availableOn: some(nodeIds) }] }),
    ...sometimes(0.03, { holds: [{ reason: "a deploy is in progress" }] }),
    ...sometimes(0.1, { requestRate: 100 * random.next() }),
  };
}

/** Tasks are placed with no regard for the rules, as a real swarm's may be after its labels or specs have changed. */
function randomTasks({ random }, nodes, services) {
  const hosts = nodes.slice(0, Math.max(1, nodes.length - random.below(3)));
  const tasks = services.flatMap(({ name }) =>
    Array.from({ length: random.pick([0, 1, 1, 1, 2, 2, 3, 5, 9]) }, (_, slot) => ({
      id: `${name}.${slot}`,
      service: name,
      node: random.pick(hosts).id,
    })),
  );
  const fullness = random.pick([0.2, 0.5, 0.8]);
  const draw = (resource) =>
    (2 * random.next() * fullness * nodes.length * random.pick(nodes)[resource]) / tasks.length;
  return tasks.map((task) => ({ ...task, cpu: draw("cpu"), memory: Math.round(draw("memory")) }));
}

/** A snapshot that draws on every rule of the gate and every score. `together` adds that label to some services. */
export function randomCluster(seed, { nodeCount = 5, serviceCount = 10, together = false } = {}) {
  const draws = dice(seed);
  const { random } = draws;
  const ids = Array.from({ length: nodeCount }, (_, index) => `n${index}`);
  const nodes = ids.map((id) => randomNode(draws, id, ids));
  const services = Array.from({ length: serviceCount }, (_, index) => randomService(draws, `s${index}`, ids));
  const tasks = randomTasks(draws, nodes, services);
  const traffic = Array.from({ length: random.below(2 * serviceCount) }, () => ({
    from: random.pick(services).name,
    to: random.pick(services).name,
    bytesPerSecond: random.below(1000),
  }));
  if (together) for (const { labels } of draws.some(services)) labels["swarmopt.together"] = random.pick(["p", "q"]);
  return parseSnapshot({ version: 1, nodes, services, tasks, traffic });
}

export const anySeed = fc.noBias(fc.noShrink(fc.nat()));

/** A failure shrinks to fewer nodes and services. */
export function anyClusterWith(features) {
  const size = (max) => fc.noBias(fc.integer({ min: 1, max }));
  return fc
    .tuple(anySeed, size(8), size(16))
    .map(([seed, nodeCount, serviceCount]) => randomCluster(seed, { nodeCount, serviceCount, ...features }));
}

export const anyCluster = anyClusterWith({});

/** One goal, or a weighted mix. */
export const anyGoal = fc.dictionary(fc.constantFrom(...GOALS), fc.integer({ min: 1, max: 3 }), {
  minKeys: 1,
  noNullPrototype: true,
});

/** A plain cluster of 4-core nodes, from `{ node: { service: [cpu of each replica] } }`. Every service may move. */
export function clusterOf(placement, { services = {}, nodes = {}, traffic = [] } = {}) {
  const tasks = Object.entries(placement).flatMap(([node, guests]) =>
    Object.entries(guests).flatMap(([service, loads]) =>
      loads.map((cpu, index) => ({ id: `${service}.${node}.${index}`, service, node, cpu, memory: 0 })),
    ),
  );
  return parseSnapshot({
    version: 1,
    nodes: Object.keys(placement).map((id) => ({ id, cpu: 4, memory: 8 * GIB, ...nodes[id] })),
    services: [...new Set(tasks.map(({ service }) => service))].map((name) => ({
      name,
      updateOrder: "start-first",
      ...services[name],
    })),
    tasks,
    traffic,
  });
}
