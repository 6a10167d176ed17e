import { isDeepStrictEqual } from "node:util";
import { intentAt, markIn, overlaps, releaseIn, servingIn } from "./history.js";

/** The owner's changes stand, and nothing of swarmopt's is left. */

const ALWAYS = ["replicas", "release", "note"];
/** A move borrows these. */
const BETWEEN_MOVES = ["constraint", "delayMs"];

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

/** Every spec that was seen while no command of the owner's was under way for it, and each at the end. */
function* settledSpecs(record) {
  const last = { ...record.services.at(-1), at: record.ended, end: record.ended };
  for (const sample of [...record.services, last])
    for (const service of sample.items) {
      const concerns = (change) => change.services.some(({ name }) => name === service.spec.Name);
      if (!record.changes.some((change) => concerns(change) && overlaps(change, sample)))
        yield { ...service, at: sample.at };
    }
}

export function* valuesSetBack(record) {
  for (const { at, spec } of settledSpecs(record)) {
    const [intent, values] = [intentAt(record, spec.Name, at), valuesIn(spec)];
    for (const key of markIn(spec) ? ALWAYS : [...ALWAYS, ...BETWEEN_MOVES])
      if (values[key] !== intent[key]) yield { at, what: `${spec.Name} has ${key} ${values[key]}, not ${intent[key]}` };
  }
}

export function* otherFieldsChanged(record) {
  for (const { at, id, spec } of settledSpecs(record)) {
    const first = record.services.flatMap(({ items }) => items).find((service) => service.id === id).spec;
    if (!markIn(spec) && !isDeepStrictEqual(remainder(spec), remainder(first)))
      yield { at, what: `${spec.Name} differs in a field that its owner never changed` };
  }
}

export function* releasesMissed(record) {
  for (const { id, spec } of record.services.at(-1).items) {
    const { release } = intentAt(record, spec.Name, record.ended);
    for (const task of servingIn(record.tasks.at(-1), id))
      if (releaseIn(task.env) !== release)
        yield { at: record.ended, what: `${spec.Name}.${task.slot} never got release ${release}` };
  }
}

export function* nodeLabelsLost({ nodes, changes, ended: at }) {
  for (const { id, spec } of nodes.at(-1).items) {
    const rack = changes.findLast((change) => change.node === id)?.rack;
    if (spec.Labels.rack !== rack?.toString()) yield { at, what: `node ${id} lost its label rack=${rack}` };
  }
}

export function* specsLeftMarked({ services, ended: at }) {
  for (const { spec, previous } of services.at(-1).items)
    for (const [which, each] of Object.entries({ spec, "previous spec": previous }))
      if (/swarmopt\.mov(ing|e-target)|node\.id/.test(JSON.stringify(each ?? {})))
        yield { at, what: `the ${which} of ${spec.Name} keeps a label or constraint of a move` };
}

export function* updatesLeftOpen({ services, ended: at }) {
  for (const { spec, update } of services.at(-1).items)
    if (update !== undefined && !update.endsWith("completed"))
      yield { at, what: `the update of ${spec.Name} is left ${update}` };
}

export function* nodesLeftClosed({ nodes, ended: at }) {
  for (const { id, spec } of nodes.at(-1).items)
    if (spec.Availability !== "active") yield { at, what: `node ${id} is left on ${spec.Availability}` };
}

export function* nodesLeftLabelled({ nodes, ended: at }) {
  for (const { id, spec } of nodes.at(-1).items)
    for (const label of Object.keys(spec.Labels)) if (label !== "rack") yield { at, what: `node ${id} keeps ${label}` };
}

export function* journalsLeftOpen({ configs, ended: at }) {
  if (/journal/.test(JSON.stringify(configs.at(-1).items))) yield { at, what: "a journal is left open" };
}
