import { MINUTE } from "../../dist/base/units.js";
import { DemoAgents } from "../../dist/simulation/demo/agents.js";
import { DemoEngine } from "../../dist/simulation/demo/engine.js";
import { inventWorld } from "../../dist/simulation/demo/world.js";

export const INTERVAL = 10_000;
const TASKS_A_NODE = 20;
/** The demo's shops have 15 tasks in 7 services. Here each has ten times the replicas, and the first three set limits. */
const [SHOP, REPLICAS, LIMITED] = [{ tasks: 15, services: 7, nodes: 3 }, 10, 3];
const TIME = "2026-01-01T00:00:00.123456789Z";

/** A real engine repeats the spec and the whole network in every task, which makes it about 1.7 kB. */
function detailsOf({ ID, Spec }, index) {
  const stored = { Version: { Index: 1 }, CreatedAt: TIME, UpdatedAt: TIME };
  const ipam = { Driver: { Name: "default" }, Configs: [{ Subnet: "10.0.0.0/16", Gateway: "10.0.0.1" }] };
  const driver = { Name: "overlay", Options: { "com.docker.network.driver.overlay.vxlanid_list": "4097" } };
  const network = { ID: "n".repeat(25), ...stored, Spec: { Name: "mesh", Labels: {}, Scope: "swarm" } };
  const Env = Array.from({ length: 12 }, (_, key) => `SETTING_${key}=${"x".repeat(40)}`);
  return {
    ...stored,
    Spec: { ...Spec, ContainerSpec: { ...Spec.ContainerSpec, Env } },
    Status: { State: "running", Timestamp: TIME, ContainerStatus: { ContainerID: ID.padEnd(64, "0"), PID: index } },
    NetworksAttachments: [
      {
        Network: { ...network, DriverState: driver, IPAMOptions: ipam },
        Addresses: [`10.0.${index >> 8}.${index & 255}/16`],
      },
    ],
  };
}

/** A simulated manager and its agents. Every sixth node is empty, so that a round has work to do. */
export function simulate(nodeCount) {
  const shops = Math.ceil((nodeCount * TASKS_A_NODE) / (SHOP.tasks * REPLICAS));
  const services = inventWorld(shops * SHOP.nodes, 1).services.map((service, index) => ({
    ...service,
    replicas: service.replicas * REPLICAS,
    labels: index < LIMITED * SHOP.services ? service.labels : {},
  }));
  const nodes = inventWorld(nodeCount, 1).nodes.map((node) => ({ ...node, cpu: 16, memory: 48 * 1024 ** 3 }));
  const world = { nodes, services };
  const engine = new DemoEngine(world);
  engine.tasks.forEach((task, index) => Object.assign(task, detailsOf(task, index)));
  return { world, engine, agents: new DemoAgents(world, engine) };
}

/** Stores what the agents would have sent in the range. Each node's reports come at its own offset, as real ones do. */
export function record(store, agents, { from, to, step = INTERVAL }) {
  const round = store.database.transaction((at) => {
    const reports = agents.reports(at, step / 1000);
    reports.forEach((report, index) =>
      store.addReport(report, at - Math.floor(INTERVAL * (1 - index / reports.length))),
    );
  });
  for (let at = from + step; at <= to; at += step) round(at);
}

/** Every sample of the window, and rollups for the whole `past`. Both repeat a short stretch, which is quicker to make. */
export function fill(store, agents, { load, retention }, past) {
  const repeat = (table, columns, period, span) => {
    const copy = store.database.prepare(
      `INSERT OR IGNORE INTO ${table} SELECT at - ?, ${columns} FROM ${table} WHERE at > ? AND at <= ?`,
    );
    const end = store.database.prepare(`SELECT max(at) FROM ${table}`).pluck().get();
    for (let back = Math.floor(span / period - 1) * period; back > 0; back -= period) copy.run(back, end - period, end);
  };
  const [stretch, measures] = [2 * MINUTE, "node_id, seconds, cpu, memory, tasks"];
  const start = Date.now() - load.window;
  record(store, agents, { from: start - 35 * MINUTE, to: start, step: 5 * MINUTE });
  store.tidy(retention, start);
  repeat("rollups", measures, 30 * MINUTE, past);
  const now = Date.now();
  record(store, agents, { from: now - stretch, to: now });
  repeat("samples", measures, stretch, load.window);
  repeat("flows", "node_id, flows", stretch, load.window);
}
