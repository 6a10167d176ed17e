import { groupBy, indexBy } from "../../base/collections.js";
import { SECOND } from "../../base/units.js";
import type { Blocker } from "../../cluster/blocker.js";
import type { Node, Service, Snapshot } from "../../cluster/snapshot.js";
import { type Inspection, isServing, type LiveNode, type LiveService, type SwarmState } from "../../cluster/swarm.js";
import type { Settings } from "../../config/settings.js";
import type { DatedAnswer } from "../../store/images.js";
import type { LoadWindow } from "../../store/load-window.js";
import type { NodeFacts } from "../../store/samples.js";
import { hasEnded } from "../actions/slots.js";
import { withTrackRecords } from "./credibility.js";
import { imageChecker } from "./images.js";
import { medianLoad, type PlacedTask, qualityOf, tasksWithLoad } from "../load/planning.js";
import { type MountEvidence, realMounts, type Sighting } from "./mounts.js";
import { trafficOf } from "./traffic.js";

/** Everything that a live snapshot is made from. */
export type Evidence = {
  state: SwarmState;
  facts: ReadonlyMap<string, NodeFacts>;
  window: LoadWindow;
  uptime: ReadonlyMap<string, number>;
  /** By image name, for services of which no agent has seen a container. */
  images: ReadonlyMap<string, Inspection | undefined>;
  /** By image. */
  registryAnswers: ReadonlyMap<string, DatedAnswer>;
  blockersOf: (service: LiveService) => Blocker[];
  now: number;
};

/** The tasks that take up room on a node, starting ones included. */
export function placedTasks({ nodes, services, tasks }: SwarmState): PlacedTask[] {
  const serviceById = indexBy(services, (service) => service.id);
  const nodeIds = new Set(nodes.map((node) => node.id));
  return tasks.flatMap((task) => {
    const service = serviceById.get(task.serviceId);
    const wanted = ["running", "ready", "complete"].includes(task.desiredState) && !hasEnded(task);
    return service && wanted && nodeIds.has(task.nodeId ?? "") ? { ...task, nodeId: task.nodeId!, service } : [];
  });
}

/** What agents saw of each service's present containers, by service id. */
export function sightingsOf(placed: readonly PlacedTask[], facts: Evidence["facts"]): Map<string, Sighting[]> {
  const containers = new Map<string, Inspection>();
  for (const node of facts.values())
    for (const container of node.containers) containers.set(container.taskId, container);
  const seen = groupBy(
    placed.filter((task) => containers.has(task.id)),
    (task) => task.serviceId,
  );
  const sightingOf = ({ id, nodeId }: PlacedTask): Sighting => {
    const { mounts, healthCheck } = containers.get(id)!;
    return { mounts, healthCheck, nodeId };
  };
  return new Map([...seen].map(([id, tasks]) => [id, tasks.map(sightingOf)]));
}

function nodesOf({ state, facts, window, now }: Evidence, settings: Settings): Node[] {
  // An unmeasured node is taken to be like the others, so that it does not look more inviting than they do.
  const usualOutside = medianLoad([...window.outside.values()]);
  const toNode = ({ engineVersion: _version, updatedAt: _updatedAt, manager: _manager, ...live }: LiveNode): Node => {
    const size = facts.get(live.id)?.host ?? live;
    const measured = window.outside.get(live.id);
    const { cpu, memory } = measured ?? (live.state === "ready" ? usualOutside : { cpu: 0, memory: 0 });
    return {
      ...live,
      cpu: Math.max(size.cpu, 0.001),
      memory: Math.max(size.memory, 1),
      outside: { cpu, memory },
      data: qualityOf(measured, settings.load, now),
      failureRate: 0.01,
      price: 1,
      flowFault: facts.get(live.id)?.flowFault,
    };
  };
  const collator = new Intl.Collator("en", { numeric: true });
  return state.nodes.map(toNode).sort((a, b) => collator.compare(a.hostname, b.hostname));
}

function serviceOf(live: LiveService, mounts: MountEvidence, holds: Blocker[]): Service {
  const {
    replicas: _r,
    limits: _l,
    hasPlacement: _p,
    updateState: _s,
    createdAt: _c,
    updatedAt: _u,
    revision: _v,
    portsDigest: _d,
    marked: _m,
    tiedTo: _t,
    inexact: _i,
    addresses: _a,
    specLabels: _o,
    ...spec
  } = live;
  const { sightings } = mounts;
  return {
    ...spec,
    mounts: realMounts(live, mounts),
    inspected: sightings.length > 0,
    healthCheck: live.healthCheck ?? (sightings.length > 0 && sightings.every((seen) => seen.healthCheck)),
    holds,
  };
}

export function assembleSnapshot(evidence: Evidence, settings: Settings): Snapshot {
  const { state, facts, window, images, now } = evidence;
  const placed = placedTasks(state);
  const tasksOf = groupBy(placed, (task) => task.serviceId);
  const seen = sightingsOf(placed, facts);
  const fresh = [...facts].filter(([, node]) => now - node.reportedAt <= settings.load.staleAfter);
  const paths = new Map(fresh.map(([id, node]) => [id, indexBy(node.paths, (fact) => fact.path)]));
  const volumes = new Map(
    fresh.flatMap(([id, node]) =>
      node.volumes ? [[id, new Map(node.volumes.map(({ name, storage }) => [name, storage]))] as const] : [],
    ),
  );
  const imageCheckOf = imageChecker(state, new Map(fresh), evidence.registryAnswers);
  const services = state.services.map((live) => {
    const tasks = tasksOf.get(live.id) ?? [];
    const image = images.get(live.image ?? "");
    const sightings = seen.get(live.id) ?? (image ? [image] : []);
    const hosts = tasks.filter(isServing).map((task) => task.nodeId);
    const holds = evidence.blockersOf(live);
    const service = serviceOf(live, { sightings, hosts, paths, volumes, sharedPaths: settings.sharedPaths }, holds);
    return { ...service, imageCheck: imageCheckOf(live, tasks) };
  });
  const byName = (a: string, b: string): number => (a < b ? -1 : Number(a > b));
  const tasks = tasksWithLoad(placed, window, settings.load, now).sort(
    (a, b) => byName(a.service, b.service) || (a.slot ?? 0) - (b.slot ?? 0) || byName(a.id, b.id),
  );
  return {
    version: 1,
    swarmId: state.swarmId,
    takenAt: new Date(now).toISOString(),
    window: { percentile: settings.load.percentile, seconds: settings.load.window / SECOND },
    nodes: withTrackRecords(nodesOf(evidence, settings), {
      facts,
      uptime: evidence.uptime,
      attempts: state.tasks,
      tasks,
    }),
    services: services.sort((a, b) => byName(a.name, b.name)),
    tasks,
    traffic: trafficOf(window.flows, state, placed),
  };
}
