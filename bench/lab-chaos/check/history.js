/** What a run's record says happened. The checker imports nothing of swarmopt's, and reads none of its verdicts. */

export const isServing = (task) => task.state === "running" && task.desired === "running";
export const overlaps = (a, b, slack = 0) => a.at <= (b.end ?? Infinity) + slack && b.at <= (a.end ?? Infinity) + slack;

/** The list as it was last seen by `time`. */
export const seenAt = (samples, time) => (samples.findLast(({ end }) => end <= time) ?? samples[0]).items;

export const releaseIn = (env) => Number(env.find((each) => each.startsWith("RELEASE=")).split("=")[1]);
export const nameOf = (record, id) =>
  record.services.flatMap(({ items }) => items).find((service) => service.id === id).spec.Name;
export const servingIn = ({ items }, service) => items.filter((task) => task.service === service && isServing(task));

export const accepted = (record, kind) => record.writes.filter((write) => write.kind === kind && write.status === 200);

const labelled = (labels, name) => (labels?.[name] === undefined ? undefined : JSON.parse(labels[name]));
export const markIn = (spec) => labelled(spec.Labels, "swarmopt.moving");

/** The accepted writes of the lease, each with its `holder` and `journal`. */
export function leaseWrites(record) {
  return record.writes
    .filter(({ body, status }) => body.Name === "swarmopt-lease" && status >= 200 && status < 300)
    .map((write) => ({ ...write, ...labelled(write.body.Labels, "swarmopt.state") }));
}

/** What the owner has asked of a service by `time`. */
export function intentAt(record, name, time) {
  const named = record.changes.filter(({ at }) => at <= time).flatMap(({ services }) => services);
  return named.findLast((service) => service.name === name);
}

function hasLanded(record, { id, serviceId, to }) {
  const isOurs = (task) => task.constraints?.includes(`node.id != swarmopt-${id}`) && task.node === to;
  return record.tasks.some(({ items }) => {
    const serving = items.filter((task) => task.service === serviceId && isServing(task));
    return serving.some((task) => isOurs(task) && serving.filter(({ slot }) => slot === task.slot).length === 1);
  });
}

/**
 * Every move that changed a service: from that write to the close of its journal.
 * `opened` is when its journal was first written, and `closer` is the process that closed it.
 */
export function movesOf(record) {
  const leases = leaseWrites(record);
  const moves = new Map();
  for (const { at, actor, body } of accepted(record, "services")) {
    const id = markIn(body)?.move;
    const opening = leases.find(({ journal }) => id !== undefined && journal?.id === id);
    if (!opening || moves.has(id)) continue;
    const closing = leases.find((write) => write.at > at && write.journal?.id !== id);
    const move = { ...opening.journal, actor, opened: opening.at, at, end: closing?.end, closer: closing?.actor };
    moves.set(id, { ...move, landed: hasLanded(record, move) });
  }
  return [...moves.values()];
}

/** The spans in which one leader gave way to another, whether or not a fault of ours caused that. */
export function elections({ nodes, faults }) {
  const led = nodes.flatMap((sample) =>
    sample.items.filter((node) => node.leader).map(({ id }) => ({ ...sample, id })),
  );
  const seen = led.filter(({ id }, index) => index > 0 && id !== led[index - 1].id);
  return seen.map(({ at, end }) => ({
    at: faults.find((fault) => fault.kind.includes("leader") && overlaps(fault, { at, end }))?.at ?? at,
    end,
  }));
}
