// Clusters of the same kinds as the benchmark's cases, from a seed: for checking that the search is not tuned to those.
import { Random } from "../../dist/base/random.js";

const GIB = 2 ** 30;
const SHAPES = [[8, 32], [8, 32], [8, 16], [16, 32], [16, 64]]; // prettier-ignore
const SCALES = [1, 1, 1, 2, 2, 3, 3, 4, 5, 6, 8, 24];
const SERVICES_IN_A_STACK = 7;

function drawService(random, name, nodeCount) {
  const sometimes = (chance, fields) => (random.next() < chance ? fields : {});
  const size = () => Math.min(6, Math.exp(random.normal()));
  const pinned = sometimes(0.12, { mounts: [{ type: "volume", source: "data", target: "/data" }] });
  const spec = {
    name,
    updateOrder: "start-first",
    ...pinned,
    ...sometimes(0.25, { constraints: [random.pick(["node.role == worker", "node.labels.zone != c"])] }),
    ...sometimes(0.15, { preferences: ["node.labels.zone"] }),
    ...sometimes(0.05, { maxReplicasPerNode: 1 }),
  };
  const replicas = pinned.mounts ? 1 : Math.min(random.pick(SCALES), Math.ceil(nodeCount / 3));
  return { spec, replicas, cpu: size(), memory: size() };
}

/** Swarm's own rule: the emptiest zone if that is asked for, then the fewest of the service, then the fewest tasks. */
function schedule({ spec, replicas }, nodes, taskCounts) {
  const allowed = nodes.filter(({ role, labels }) =>
    (spec.constraints ?? []).every((rule) => (rule.includes("role") ? role === "worker" : labels.zone !== "c")),
  );
  const hosts = [];
  const crowding = (node) => {
    const inZone = spec.preferences ? hosts.filter((host) => host.labels.zone === node.labels.zone).length : 0;
    return (inZone * 1e3 + hosts.filter((host) => host === node).length) * 1e3 + (taskCounts.get(node) ?? 0);
  };
  while (hosts.length < replicas) {
    const host = allowed.reduce((best, node) => (crowding(node) < crowding(best) ? node : best));
    hosts.push(host);
    taskCounts.set(host, (taskCounts.get(host) ?? 0) + 1);
  }
  return hosts;
}

/** Each service calls one or two earlier ones of its stack. */
function drawCalls(random, services) {
  return services.flatMap(({ spec }, index) => {
    const rank = index % SERVICES_IN_A_STACK;
    const called = new Set(Array.from({ length: rank && 1 + random.below(2) }, () => index - 1 - random.below(rank)));
    return [...called].map((other) => ({
      from: spec.name,
      to: services[other].spec.name,
      bytesPerSecond: Math.round(10 ** (4 + 3 * random.next())),
    }));
  });
}

/** For `pack` the cluster is quiet. Otherwise it is half full, and a seventh of its nodes have just come back empty. */
export function generateCluster(seed, nodeCount, goal) {
  const random = new Random(seed);
  const quiet = goal === "pack";
  const nodes = Array.from({ length: nodeCount }, (_, index) => {
    const [cpu, gib] = random.pick(SHAPES);
    const role = index < 3 ? "manager" : "worker";
    return { id: `n${index}`, cpu, memory: gib * GIB, role, labels: { zone: "abc"[index % 3] } };
  });
  const services = Array.from({ length: nodeCount * (quiet ? 3 : 4) }, (_, index) =>
    drawService(random, `s${index}`, nodeCount),
  );
  const total = (items, amountOf) => items.reduce((all, item) => all + amountOf(item), 0);
  const [cores, bytes] = ["cpu", "memory"].map(
    (resource) =>
      ((quiet ? 0.25 : 0.45) * total(nodes, (node) => node[resource])) /
      total(services, (service) => service[resource] * service.replicas),
  );
  const hosts = quiet ? nodes : nodes.slice(0, -Math.ceil(nodeCount / 7));
  const taskCounts = new Map();
  const tasks = services.flatMap((service) =>
    schedule(service, service.spec.mounts && quiet ? hosts.slice(0, 6) : hosts, taskCounts).map((node, slot) => ({
      id: `${service.spec.name}.${slot}`,
      service: service.spec.name,
      node: node.id,
      cpu: service.cpu * cores,
      memory: Math.round(service.memory * bytes),
    })),
  );
  return { version: 1, nodes, services: services.map(({ spec }) => spec), tasks, traffic: drawCalls(random, services) };
}
