import { readFileSync } from "node:fs";
import { settingsSchema } from "../../dist/config/settings.js";
import { Observer } from "../../dist/control/observing/observer.js";
import { DockerSwarm } from "../../dist/docker/swarm.js";
import { Store } from "../../dist/store/store.js";

const MIB = 1024 ** 2;

/** Name, mode, MiB reserved and allowed, constraints, and each mount's type. */
const SERVICES = [
  "mon_node-exporter global 64 128 0 bind,bind,bind,bind",
  "mon_unsee replicated 0 0 0 ",
  "mon_prometheus replicated 128 2048 1 volume",
  "mon_cadvisor global 64 128 0 bind,bind,bind,bind,bind",
  "mon_alertmanager replicated 64 128 1 volume",
  "mon_caddy replicated 64 128 1 ",
  "mon_grafana replicated 64 128 1 volume",
  "mon_dockerd-exporter global 64 128 0 ",
];
const NODES = [
  "master-2 manager 10.0.232.2 8 33369206784",
  "master-3 manager 10.0.232.3 8 33369206784",
  "oxygen manager 10.0.232.1 8 33369206784",
  "worker-1 worker 10.0.232.4 8 33369206784",
  "worker-2 worker 10.0.232.5 8 33369206784",
];
/** The starting task takes up room, and the two rejected ones do not. */
const TASKS = {
  "master-2": "mon_caddy.1 mon_node-exporter",
  "master-3": "mon_alertmanager.1 mon_dockerd-exporter mon_grafana.1 mon_node-exporter",
  oxygen: "mon_cadvisor mon_dockerd-exporter mon_prometheus.1",
  "worker-1": "mon_dockerd-exporter mon_node-exporter mon_unsee.1",
  "worker-2": "mon_dockerd-exporter mon_node-exporter",
};

const serviceLine = ({ name, mode, reservations, limits, constraints, mounts }) =>
  [name, mode, reservations.memory / MIB, limits.memory / MIB, constraints.length, mounts.map(({ type }) => type)].join(
    " ",
  );

export async function swarmChecks(folder) {
  const json = (name) => JSON.parse(readFileSync(`${folder}/swarm/${name}.json`, "utf8"));
  const observe = (services) => {
    const answers = {
      "/info": {},
      "/configs": [],
      "/nodes": json("nodes"),
      "/services": json(services),
      "/tasks": json("tasks"),
    };
    const get = async (path) => answers[path];
    return new Observer(new DockerSwarm({ get, find: get }), Store.inMemory()).observe(settingsSchema.parse({}));
  };
  const [{ state, snapshot }, plugin] = [await observe("services"), await observe("services-plugin")];
  const nodeLine = ({ hostname, role, address, cpu, memory }) => [hostname, role, address, cpu, memory].join(" ");
  const tasksOn = ({ id }) =>
    snapshot.tasks
      .flatMap(({ node, service, slot }) => (node === id ? service + (slot ? `.${slot}` : "") : []))
      .join(" ");
  const networks = new Map(json("networks").map(({ Id, Name }) => [Id, Name]));
  const named = (address) => address.replace(/^\w+/, (id) => networks.get(id));
  return [
    ["swarm/nodes.json", "nodes", snapshot.nodes.map(nodeLine), NODES],
    [
      "swarm/nodes.json",
      "the leader",
      state.nodes.flatMap((node) => (node.manager?.leader ? node.hostname : [])),
      ["oxygen"],
    ],
    ["swarm/services.json", "services", state.services.map(serviceLine), SERVICES],
    [
      "swarm/services-plugin.json",
      "services",
      plugin.state.services.map(serviceLine),
      ["mon_grafana replicated 0 0 0 ", "global_plugin global 0 0 0 "],
    ],
    [
      "swarm/tasks.json",
      "placement",
      Object.fromEntries(snapshot.nodes.map((node) => [node.hostname, tasksOn(node)])),
      TASKS,
    ],
    [
      "swarm/networks.json",
      "a task's addresses",
      state.tasks[0].addresses.map(named),
      ["ingress/10.0.0.8", "mon_net/10.0.1.3"],
    ],
  ];
}
