// Judges a fault run by what its writers said, and by what is left on the nodes. It imports nothing of swarmopt's.

/**
 * A writer says `start ID NODE N WHOLE` with the last write that it found, and `wrote ID N` once a write is on disk.
 * Gives each finding as `{ kind, detail }`.
 */
export function judgeStory(text) {
  const findings = new Map();
  const find = (kind, writer, detail) => findings.set(`${kind} ${writer}`, { kind, detail });
  const nodes = new Map();
  let [acknowledged, newest] = [0, undefined];
  for (const [what, writer, ...rest] of text
    .split("\n")
    .slice(0, -1)
    .map((line) => line.split(" "))) {
    if (what === "start") {
      const [node, found, whole] = [rest[0], Number(rest[1]), rest[2]];
      const isFirst = nodes.size === 0;
      nodes.set((newest = writer), node);
      if (!isFirst && whole !== "whole") find("empty or partial volume", writer, `on ${node}`);
      if (found < acknowledged) find("lost write", writer, `${node} had ${found} of ${acknowledged}`);
    } else if (writer === newest) acknowledged = Math.max(acknowledged, Number(rest[0]));
    else find("two writers", writer, `on ${nodes.get(writer)} and ${nodes.get(newest)}`);
  }
  return { findings: [...findings.values()], acknowledged, starts: nodes.size };
}

/** `volumes` has what a task would find on each node that may run one, and `services` their specs. */
export function judgeRest({ volumes, strays, journal, specs }) {
  const open = volumes.filter((state) => state === "open").length;
  const odd = volumes.filter((state) => state !== "open" && state !== "guard");
  const left = [
    ...(open === 1 ? [] : [`${open} open volumes`]),
    ...odd.map((state) => `a volume that is ${state}`),
    ...strays,
    ...(journal ? ["an open journal"] : []),
    ...specs.flatMap((spec) => (spec.Mode.Replicated.Replicas === 1 ? [] : "a spec that is scaled to 0")),
  ];
  return left.map((detail) => ({ kind: "left behind", detail }));
}
