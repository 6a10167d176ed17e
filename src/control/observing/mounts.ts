import { indexBy } from "../../base/collections.js";
import type { Mount } from "../../cluster/snapshot.js";
import type { Inspection, LiveMount, LiveService } from "../../cluster/swarm.js";
import { isUnderSharedPath } from "../../config/overlay.js";
import type { PathFact } from "../../protocol/report.js";

/** A container of the service as an agent saw it, or its image, which has no node. */
export type Sighting = Inspection & { nodeId?: string };

export type MountEvidence = {
  sightings: Sighting[];
  /** The nodes that run the service now. */
  hosts: string[];
  /** What each node's agent found, by path. */
  paths: ReadonlyMap<string, ReadonlyMap<string, PathFact>>;
  /** Each node's named volumes, with the export behind each that has one. */
  volumes: ReadonlyMap<string, ReadonlyMap<string, string | undefined>>;
  sharedPaths: readonly string[];
};

/** Whether agents should look for the source of this mount on their nodes. */
export function needsConfirming(mount: Mount, sharedPaths: readonly string[]): boolean {
  return mount.type === "bind" && (mount.readOnly || isUnderSharedPath(mount, sharedPaths));
}

function confirmedBind(mount: Mount, { hosts, paths, sharedPaths }: MountEvidence): Mount {
  if (!needsConfirming(mount, sharedPaths)) return mount;
  const facts = [...paths].flatMap(([nodeId, found]) => {
    const fact = found.get(mount.source ?? "");
    return fact?.exists ? { nodeId, identity: fact.identity } : [];
  });
  // Swarm starts no task whose bind is missing, so a node that runs one has it.
  if (mount.readOnly) return { ...mount, availableOn: [...new Set([...hosts, ...facts.map((fact) => fact.nodeId)])] };
  const inUse = new Set(facts.filter((fact) => hosts.includes(fact.nodeId)).map((fact) => fact.identity));
  const same = inUse.size === 1 ? facts.filter((fact) => fact.identity !== undefined && inUse.has(fact.identity)) : [];
  return { ...mount, availableOn: same.map((fact) => fact.nodeId) };
}

/**
 * Docker ignores a spec's options where a volume of that name exists, and makes an empty local one where none does and
 * the spec has none. So a network volume counts only on the nodes where the name leads to the export that is in use.
 */
function confirmedVolume({ storage, ...mount }: LiveMount, { sightings, hosts, volumes }: MountEvidence): Mount {
  const real = sightings.flatMap(({ nodeId, mounts }) =>
    nodeId === undefined ? [] : mounts.filter(({ target }) => target === mount.target),
  );
  if (!(real.length === 0 ? mount.shared : real.every(({ shared }) => shared))) return { ...mount, shared: false };
  // A name from a template is known only from the containers.
  const names = new Set((real.length === 0 ? [mount] : real).map(({ source }) => source ?? ""));
  const storageOn = (nodeId: string): string | undefined => {
    const found = volumes.get(nodeId);
    if (!found) return undefined;
    const exports = [...names].map((name) => (found.has(name) ? found.get(name) : storage));
    return exports.includes(undefined) ? undefined : exports.join();
  };
  const inUse = new Set(hosts.flatMap((nodeId) => storageOn(nodeId) ?? []));
  const same = inUse.size === 1 ? [...volumes.keys()].filter((nodeId) => inUse.has(storageOn(nodeId) ?? "")) : [];
  return { ...mount, shared: true, availableOn: same };
}

/** The mounts of the spec, checked against the nodes, and the anonymous volumes that only a container or image shows. */
export function realMounts(service: LiveService, evidence: MountEvidence): Mount[] {
  const place = (mount: Mount): string => mount.target?.replace(/(?<=.)\/+$/, "") ?? "";
  const declared = new Set(service.mounts.map(place));
  const found = evidence.sightings.flatMap(({ mounts }) => mounts);
  const anonymous = found.filter((mount) => mount.type === "volume" && !declared.has(place(mount)));
  return [
    ...service.mounts.map((mount) => (mount.type === "volume" ? confirmedVolume : confirmedBind)(mount, evidence)),
    ...indexBy(anonymous, place).values(),
  ];
}
