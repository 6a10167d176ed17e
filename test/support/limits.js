export const MIB = 1024 ** 2;

export function liveNode(id, labels = {}) {
  return { id, hostname: id, labels };
}

/** `labels` are without their `swarmopt.` prefix. */
export function liveService(name, labels = {}, more = {}) {
  const prefixed = Object.entries(labels).map(([key, value]) => [`swarmopt.${key}`, value]);
  const none = { cpu: 0, memory: 0 };
  return {
    id: `id-${name}`,
    name,
    labels: Object.fromEntries(prefixed),
    mounts: [],
    limits: none,
    reservations: none,
    ...more,
  };
}
