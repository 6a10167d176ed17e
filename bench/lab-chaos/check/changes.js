import { isDeepStrictEqual } from "node:util";
import { intentAt, isServing, markIn, overlaps } from "./history.js";

/** The owner's changes stand, and nothing of swarmopt's is left. */

const ALWAYS = ["replicas", "release", "note"];
/** A move borrows these. */
const BETWEEN_MOVES = ["constraint", "delayMs"];

const releaseIn = (env) => Number(env.find((each) => each.startsWith("RELEASE=")).split("=")[1]);

function valuesIn({ Mode, Labels, TaskTemplate, UpdateConfig }) {
  return {
    replicas: Mode.Replicated.Replicas,
    release: releaseIn(TaskTemplate.ContainerSpec.Env),
    note: Number(Labels.note),
    constraint: [...new Set(TaskTemplate.Placement.Constraints)].join(),
    delayMs: UpdateConfig.Delay / 1e6,
  };
}

/** The rest of a spec. The docker client writes some empty fields and leaves out others. */
function remainder(spec) {
  const rest = structuredClone(spec);
  delete rest.Mode;
  delete rest.Labels.note;
  delete rest.TaskTemplate.ContainerSpec.Env;
  delete rest.TaskTemplate.Placement.Constraints;
  delete rest.UpdateConfig.Delay;
  return JSON.parse(JSON.stringify(rest, (_, value) => (isDeepStrictEqual(value, {}) ? undefined : value)));
}

function* specFaults(record, sample, { id, spec }) {
  const [intent, values] = [intentAt(record, spec.Name, sample.at), valuesIn(spec)];
  for (const key of markIn(spec) ? ALWAYS : [...ALWAYS, ...BETWEEN_MOVES])
    if (values[key] !== intent[key]) yield `${spec.Name} has ${key} ${values[key]}, not ${intent[key]}`;
  const first = record.services.flatMap(({ items }) => items).find((service) => service.id === id).spec;
  if (!markIn(spec) && !isDeepStrictEqual(remainder(spec), remainder(first)))
    yield `${spec.Name} differs in a field that its owner never changed`;
}

/** Looks at every spec that was seen while no command of the owner's was under way, and at the end. */
export function* lostChanges(record) {
  const last = { ...record.services.at(-1), at: record.ended, end: record.ended };
  for (const sample of [...record.services, last])
    for (const service of sample.items) {
      const concerns = (change) => change.services.some(({ name }) => name === service.spec.Name);
      if (record.changes.some((change) => concerns(change) && overlaps(change, sample))) continue;
      for (const what of specFaults(record, sample, service)) yield { at: sample.at, what };
    }
  const at = record.ended;
  for (const { id, spec } of last.items) {
    const { release } = intentAt(record, spec.Name, at);
    for (const task of record.tasks.at(-1).items)
      if (task.service === id && isServing(task) && releaseIn(task.env) !== release)
        yield { at, what: `${spec.Name}.${task.slot} never got release ${release}` };
  }
  for (const { id, spec } of record.nodes.at(-1).items) {
    const rack = record.changes.findLast((change) => change.node === id)?.rack;
    if (spec.Labels.rack !== rack?.toString()) yield { at, what: `node ${id} lost its label rack=${rack}` };
  }
}

export function* strays({ services, nodes, configs, ended: at }) {
  for (const { spec, previous, update } of services.at(-1).items) {
    for (const [which, each] of Object.entries({ spec, "previous spec": previous }))
      if (/swarmopt\.mov(ing|e-target)|node\.id/.test(JSON.stringify(each ?? {})))
        yield { at, what: `the ${which} of ${spec.Name} keeps a label or constraint of a move` };
    if (update !== undefined && !update.endsWith("completed"))
      yield { at, what: `the update of ${spec.Name} is left ${update}` };
  }
  for (const { id, spec } of nodes.at(-1).items) {
    if (spec.Availability !== "active") yield { at, what: `node ${id} is left on ${spec.Availability}` };
    for (const label of Object.keys(spec.Labels)) if (label !== "rack") yield { at, what: `node ${id} keeps ${label}` };
  }
  if (/journal/.test(JSON.stringify(configs.at(-1).items))) yield { at, what: "a journal is left open" };
}
