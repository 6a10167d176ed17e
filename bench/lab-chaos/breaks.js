/**
 * Ways to break the mover on purpose. Each wraps methods of the Swarm client in a copy of the build, names the scene
 * that shows it, and lists the checks that must then fire. A wrapper gets the real method first.
 */

const MARK = "swarmopt.moving";
const PAUSED = "swarmopt.paused-for-move";
const STATE = "swarmopt.state";
const isSteering = (spec) => MARK in spec.Labels;

/** Changes the spec that a move puts back at its end. `first` is the spec as the move found it. */
function restoring(change) {
  let first;
  return {
    updateService(real, stored, spec) {
      first ??= stored.spec;
      return real(stored, isSteering(spec) ? spec : change(spec, first));
    },
  };
}

function readingServices(change) {
  return {
    async read(real) {
      const state = await real();
      return { ...state, services: state.services.map(change) };
    },
  };
}

function nodeAsFirstRead() {
  const first = new Map();
  return {
    updateNode(real, stored, spec) {
      if (!first.has(stored.id)) first.set(stored.id, stored.spec);
      return real(stored, PAUSED in spec.Labels ? spec : first.get(stored.id));
    },
  };
}

function leaseInMemory() {
  let lease = [];
  const keep = (labels) => void (lease = [{ id: "lease", version: 1, name: "swarmopt-lease", labels, data: "" }]);
  return {
    records: async (real, name) => (name === "swarmopt-lease" ? lease : real(name)),
    createRecord: async (real, name, labels, data) =>
      name === "swarmopt-lease" ? keep(labels) : real(name, labels, data),
    updateRecord: async (real, record, labels) => (record.id === "lease" ? keep(labels) : real(record, labels)),
  };
}

function withoutRivals(record) {
  const isRivals = record.name === "swarmopt-lease" && JSON.parse(record.labels[STATE]).holder?.pid !== process.pid;
  return isRivals ? { ...record, labels: { [STATE]: "{}" } } : record;
}

const misreadLease = (fail) => ({ records: async (real, name) => (name === "swarmopt-lease" ? fail() : real(name)) });
const mistake = () => undefined.holder;

export const BREAKS = {
  "puts back the spec that it first read": {
    scene: "user's changes",
    fires: ["value set back", "release missed"],
    wrap: restoring((_, first) => first),
  },
  "puts back the node that it first read": {
    scene: "user's changes",
    fires: ["node label lost"],
    wrap: nodeAsFirstRead(),
  },
  "keeps its own parallelism": {
    scene: "move",
    fires: ["other field changed"],
    wrap: restoring((spec) => ({ ...spec, UpdateConfig: { ...spec.UpdateConfig, Parallelism: 1 } })),
  },
  "never restores the service": {
    scene: "move",
    fires: ["spec left marked", "update left open"],
    wrap: { updateService: async (real, stored, spec) => (isSteering(spec) ? real(stored, spec) : undefined) },
  },
  "never resumes the source": {
    scene: "move",
    fires: ["node left closed", "node left labelled"],
    wrap: { updateNode: async (real, stored, spec) => (PAUSED in spec.Labels ? real(stored, spec) : undefined) },
  },
  "keeps its lease in memory": {
    scene: "move",
    fires: ["write without the lease", "move without a journal"],
    wrap: leaseInMemory(),
  },
  "stops the old task first": {
    scene: "move",
    fires: ["replica stopped with nothing in its place"],
    wrap: {
      updateService: (real, stored, spec) =>
        real(
          stored,
          isSteering(spec) ? { ...spec, UpdateConfig: { ...spec.UpdateConfig, Order: "stop-first" } } : spec,
        ),
    },
  },
  "drains the source during a user's changes": {
    scene: "user's changes",
    fires: ["replica stopped with nothing in its place", "node left closed"],
    wrap: {
      updateNode: (real, stored, spec) =>
        real(stored, PAUSED in spec.Labels ? { ...spec, Availability: "drain" } : spec),
    },
  },
  "leaves a constraint that no node meets": {
    scene: "move",
    fires: ["short of replicas for 30 s", "short of replicas at the end"],
    wrap: restoring((spec) => ({
      ...spec,
      TaskTemplate: { ...spec.TaskTemplate, Placement: { Constraints: ["node.role==none"] } },
      UpdateConfig: { ...spec.UpdateConfig, Order: "stop-first" },
    })),
  },
  "ignores swarmopt.move=never": {
    scene: "pinned service",
    fires: ["write to a pinned service", "pinned task left its node"],
    wrap: readingServices((service) => ({ ...service, labels: { ...service.labels, "swarmopt.move": "overlap" } })),
  },
  "sees no other process's move": {
    scene: "rival",
    fires: ["lease taken from the living", "two moves at once"],
    wrap: {
      records: async (real, name) => (await real(name)).map(withoutRivals),
      ...readingServices((service) => ({ ...service, marked: undefined })),
    },
  },
  "ignores the pause": {
    scene: "pause",
    fires: ["move during a pause"],
    wrap: { records: async (real, name) => (name === "swarmopt-pause" ? [] : real(name)) },
  },
  "exits at once on SIGTERM": {
    scene: "SIGTERM",
    fires: ["lease or move kept on SIGTERM", "journal left open"],
    wrap: {
      updateService(real, ...args) {
        process.prependListener("SIGTERM", () => process.exit(1));
        return real(...args);
      },
    },
  },
  "throws a TypeError as it reads the lease": {
    scene: "daemon",
    fires: ["error in a log"],
    wrap: misreadLease(mistake),
  },
  "throws where nothing catches it": {
    scene: "daemon",
    fires: ["crash", "daemon or agent ended"],
    wrap: misreadLease(() => new Promise(() => setImmediate(mistake))),
  },
};

/** Throws if the client no longer has a method that the break wraps. */
export function applyBreak(name, { prototype }) {
  for (const [method, wrapper] of Object.entries(BREAKS[name].wrap)) {
    const real = prototype[method];
    if (typeof real !== "function") throw new Error(`"${name}" no longer applies: the Swarm client has no ${method}()`);
    prototype[method] = function (...args) {
      return wrapper(real.bind(this), ...args);
    };
  }
}
