import { vi } from "vitest";
import { eventsOf, readTimeline } from "../../src/control/timeline.js";
import { readEverything, recordActivity } from "../../src/control/watch/recorder.js";
import { ActivityWatch } from "../../src/docker/activity.js";
import { DockerSwarm } from "../../src/docker/swarm.js";
import { SwarmError } from "../../src/cluster/swarm.js";

const stamp = () => new Date().toISOString();

/** A manager's answers, for hours of events in no time. It needs vitest's fake `Date`. */
export class StagedSwarm {
  services = [];
  tasks = [];
  configs = [];
  nodes = [1, 2, 3].map((n) => ({
    ID: `id${n}`,
    Spec: { Role: "manager", Availability: "active" },
    Description: { Hostname: `node${n}` },
    Status: { State: "ready" },
    ManagerStatus: { Leader: n === 1 },
  }));
  serial = 0;
  /** The kind of error that every call fails with. */
  fault = undefined;
  swarm = new DockerSwarm(this);

  pass = (seconds) => vi.setSystemTime(Date.now() + seconds * 1000);
  service = (name) => this.services.find(({ Spec }) => Spec.Name === name);

  create(name, { replicas = 1, labels = {}, template = {}, ...container } = {}) {
    const TaskTemplate = { ContainerSpec: { Image: "app:1", ...container }, ...template };
    const Spec = { Name: name, Labels: labels, Mode: { Replicated: { Replicas: replicas } }, TaskTemplate };
    this.services.push({
      ID: `s${++this.serial}`,
      Version: { Index: 1 },
      CreatedAt: stamp(),
      UpdatedAt: stamp(),
      Spec,
    });
    for (let slot = 1; slot <= replicas; slot++) this.start(name, slot);
  }

  /** `edit` changes a copy of the spec, or gives another. */
  update(name, edit, UpdateStatus) {
    const service = this.service(name);
    const copy = structuredClone(service.Spec);
    const edited = edit(copy);
    const Version = { Index: service.Version.Index + 1 };
    const Spec = edited?.TaskTemplate ? edited : copy;
    this.pass(1);
    Object.assign(service, { Spec, PreviousSpec: service.Spec, Version, UpdatedAt: stamp(), UpdateStatus });
  }

  remove(name) {
    this.services = this.services.filter(({ Spec }) => Spec.Name !== name);
  }

  start(name, Slot) {
    const task = { ID: `t${++this.serial}`, ServiceID: this.service(name).ID, NodeID: "id2", Slot, CreatedAt: stamp() };
    this.tasks.push({ ...task, DesiredState: "running", Status: { State: "running", Timestamp: stamp() } });
  }

  /** Ends a slot's task and starts the next. As Swarm does, it keeps five. Gives the id of the one that ended. */
  end(name, Err = "task: non-zero exit (1)", { slot = 1, state = "failed" } = {}) {
    const own = this.tasks.filter((task) => task.ServiceID === this.service(name).ID && task.Slot === slot);
    Object.assign(own.at(-1), { DesiredState: "shutdown", Status: { State: state, Err, Timestamp: stamp() } });
    if (own.length >= 5) this.tasks = this.tasks.filter((task) => task !== own[0]);
    this.start(name, slot);
    return own.at(-1).ID;
  }

  setNode(n, State) {
    Object.assign(this.nodes[n - 1], { Status: { State }, UpdatedAt: stamp() });
  }

  async get(path, { filters = {} } = {}) {
    if (this.fault) throw new SwarmError(this.fault, "The swarm has no leader.");
    if (path === "/tasks") return this.tasks.filter(({ ServiceID }) => filters.service.includes(ServiceID));
    return structuredClone(this[path.slice(1)]);
  }

  find = (path, query) => this.get(path, query);

  async post(path, { version }, Spec) {
    if (this.fault) throw new SwarmError(this.fault, "The swarm has no leader.");
    const stored = this.configs.find(({ ID }) => ID === Spec.Name);
    if (stored?.Version.Index !== version) throw new SwarmError("conflict", "Update out of sequence.");
    if (stored) Object.assign(stored, { Spec, Version: { Index: version + 1 } });
    else this.configs.push({ ID: Spec.Name, Version: { Index: 1 }, Spec });
  }

  activity = () => readEverything(new ActivityWatch(this).read);

  async record(...stores) {
    const activity = await this.activity();
    for (const store of stores) recordActivity(store, activity);
  }
}

export function addOomKill(store, service, taskId, facts = {}) {
  const kill = { at: Date.now(), nodeId: "id2", slot: 1, cause: "limit", limit: 2 ** 26, ended: true };
  store.oomKills.add({ ...kill, key: taskId, service, taskId, ...facts });
}

export const linesOf = (store, activity) =>
  eventsOf(readTimeline(store, { from: 0 }, activity)).map(({ what, detail }) => `${what}: ${detail}`);
