import { indexBy } from "../../base/collections.js";
import type { Mount } from "../../cluster/snapshot.js";
import type { Inspection, LiveService } from "../../cluster/swarm.js";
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

/** Docker ignores a spec's driver options where a volume of that name exists, so the real volume decides. */
function confirmedVolume(mount: Mount, { sightings }: MountEvidence): Mount {
  const real = sightings.flatMap(({ nodeId, mounts }) => {
    const seen = mounts.find((candidate) => candidate.target === mount.target);
    return nodeId !== undefined && seen ? { nodeId, shared: seen.shared } : [];
  });
  if (real.length === 0) return mount;
  if (!real.every((seen) => seen.shared)) return { ...mount, shared: false };
  // Made by hand: on any other node, Docker would make an empty local volume of that name.
  return mount.shared ? mount : { ...mount, shared: true, availableOn: real.map((seen) => seen.nodeId) };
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
