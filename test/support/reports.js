const IDLE = { cpu: 0, memory: 0, throttled: 0, diskRead: 0, diskWrite: 0, networkIn: 0, networkOut: 0 };

/** A report of one 10 s sample that ends `at`. */
export function reportOf({ nodeId = "n1", at, node, tasks = [], ...facts }) {
  const rows = tasks.map((task) => ({ taskId: "t", service: "web", slot: 1, ...IDLE, ...task }));
  return {
    version: 1,
    nodeId,
    sentAt: at,
    agentVersion: "0",
    source: "cgroup-v2",
    host: { cpu: 4, memory: 2 ** 32 },
    samples: [{ at, seconds: 10, node, tasks: rows }],
    containers: [],
    paths: [],
    ...facts,
  };
}
