import { parseSnapshot } from "../../src/cluster/snapshot-file.js";
import { settingsSchema } from "../../src/config/settings.js";

export const GIB = 1024 ** 3;

/**
 * A small snapshot. Nodes are n1..nN with 4 cores and 4 GiB, changed by `nodes[index]`. Each service gives
 * `on`, the node number of each replica, and `cpu` and `memory` for one. Its tasks are NAME.1, NAME.2 and so on.
 */
export function cluster({ nodes = [{}, {}, {}], services, ...rest }) {
  const entries = Object.entries(services);
  return parseSnapshot({
    version: 1,
    nodes: nodes.map((node, index) => ({ id: `n${index + 1}`, cpu: 4, memory: 4 * GIB, ...node })),
    services: entries.map(([name, service]) => ({ name, updateOrder: "start-first", ...service })),
    tasks: entries.flatMap(([service, { on, cpu = 0.1, memory = GIB / 10 }]) =>
      on.map((node, index) => ({
        id: `${service}.${index + 1}`,
        service,
        slot: index + 1,
        node: `n${node}`,
        cpu,
        memory,
      })),
    ),
    ...rest,
  });
}

export function moveOf(snapshot, taskId, to) {
  const { service, node } = snapshot.tasks.find((task) => task.id === taskId);
  return { task: taskId, service, from: node, to: `n${to}`, reason: "" };
}

export function settingsWith(values = {}) {
  return { dataDir: "/nonexistent", secretsDir: "/nonexistent", ...settingsSchema.parse(values) };
}
