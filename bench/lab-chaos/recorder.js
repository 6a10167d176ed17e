import { once } from "node:events";
import { get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

const INTERVAL = 250;
/** A manager that has lost its leader keeps a call waiting for 20 s. */
const PATIENCE = 3000;

async function list(socketPath, path) {
  const [response] = await once(get({ socketPath, path, signal: AbortSignal.timeout(PATIENCE) }), "response");
  const text = Buffer.concat(await response.toArray()).toString();
  if (response.statusCode !== 200) throw new Error(text);
  return JSON.parse(text);
}

const SHAPES = {
  tasks: ({ ID, ServiceID, Slot, NodeID, DesiredState, Status, Spec }) => ({
    id: ID,
    service: ServiceID,
    slot: Slot,
    node: NodeID,
    desired: DesiredState,
    state: Status.State,
    error: Status.Err,
    env: Spec.ContainerSpec.Env,
    constraints: Spec.Placement?.Constraints,
  }),
  services: ({ ID, Spec, PreviousSpec, UpdateStatus }) => ({
    id: ID,
    spec: Spec,
    previous: PreviousSpec,
    update: UpdateStatus?.State,
  }),
  nodes: ({ ID, Spec, Status, ManagerStatus }) => ({
    id: ID,
    spec: Spec,
    state: Status.State,
    leader: ManagerStatus?.Leader,
    reachability: ManagerStatus?.Reachability,
  }),
  configs: ({ Spec }) => ({ id: Spec.Name, labels: Spec.Name === "swarmopt-history" ? {} : Spec.Labels }),
};

/** Polls the swarm, and adds each list to the record whenever it has changed. */
export class Recorder {
  /** The newest of each list. */
  latest = {};

  constructor(record, socket) {
    Object.assign(this, { record, socket });
  }

  async look(kinds = Object.keys(SHAPES)) {
    for (const kind of kinds) {
      const at = Date.now();
      const items = (await list(this.socket(), `/${kind}`)).map(SHAPES[kind]);
      items.sort((a, b) => a.id.localeCompare(b.id));
      if (JSON.stringify(items) === JSON.stringify(this.latest[kind])) continue;
      this.latest[kind] = items;
      this.record[kind].push({ at, end: Date.now(), items });
    }
  }

  async run(signal) {
    for (let turn = 0; !signal.aborted; turn++) {
      // There is nothing to see without a leader.
      await this.look(turn % 4 === 0 ? undefined : ["tasks"]).catch(() => {});
      await sleep(INTERVAL);
    }
  }
}
