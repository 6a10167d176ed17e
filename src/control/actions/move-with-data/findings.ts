import { sum } from "../../../base/collections.js";
import { shellWord } from "../../../base/text.js";
import { formatBytes } from "../../../base/units.js";
import type { Blocker } from "../../../cluster/blocker.js";
import { hasDigest, type RegistryAnswer } from "../../../cluster/images.js";
import { labelList } from "../../../cluster/labels.js";
import { bindingMounts } from "../../../cluster/pins.js";
import type { LiveMount, LiveNode } from "../../../cluster/swarm.js";
import { networkStorageOf } from "../../../docker/network-volumes.js";
import { isPath, type Sighting } from "../../../protocol/job.js";
import { type DataService, type Group, reaches, sourcesOf } from "../../data/holdings.js";
import type { Surveys } from "../../data/survey.js";
import { refusal } from "../../data/refusal.js";

/** What speaks against a move with data, by what the two nodes have. */

type Facts = { group: Group; surveys: Surveys; source: LiveNode; target: LiveNode };

/** What a copy must leave free for its own growth, and for the target's other services. */
const GROWTH = 1.1;
const RESERVE = { share: 0.05, bytes: 5 * 1024 ** 3 };

/** The mounts that stay where they are, and so must be on the target already. */
export function mountsInPlace(group: Group): LiveMount[] {
  return group.services
    .flatMap((service) => bindingMounts(service))
    .filter((mount) => mount.source !== undefined && !sourcesOf(group).some((source) => reaches(mount, source)));
}

function inPlaceBlocker({ surveys, source, target }: Facts, { source: name = "", storage }: LiveMount): Blocker | [] {
  const [here, there] = [surveys.sighting(source.id, name)!, surveys.sighting(target.id, name)!];
  if (isPath(name))
    return there.presence === "absent" || (there.presence === "empty" && here.presence === "data")
      ? {
          code: "path",
          reason: `${name} is ${there.presence === "absent" ? "missing" : "empty"} on ${target.hostname}`,
          remedy: "provide it there",
        }
      : [];
  // Docker makes a missing volume from the spec's options, and ignores those where one exists.
  const found = there.presence === "absent" ? storage : networkStorageOf(there.storage);
  return found !== undefined && found === networkStorageOf(here.storage)
    ? []
    : {
        code: "path",
        reason: `the volume ${name} would not be the same storage on ${target.hostname}`,
        remedy: `compare docker volume inspect ${shellWord(name)} on both nodes`,
      };
}

function sourceBlockers({ group, surveys, source, target }: Facts, name: string): Blocker[] {
  const [here, there] = [surveys.sighting(source.id, name)!, surveys.sighting(target.id, name)!];
  const stranger = here.users.find(({ serviceId }) => !group.services.some(({ id }) => id === serviceId));
  const cure = isPath(name)
    ? "rename or remove it there"
    : there.presence === "options"
      ? "remove it there"
      : `swarmopt data keep ${shellWord(group.services[0]!.name)} sets it aside, and deletes nothing`;
  const isFree = there.presence === "absent" || there.presence === "guard";
  return [
    ...(isFree
      ? []
      : [refusal(`${target.hostname} already has a ${isPath(name) ? "folder" : "volume named"} ${name}`, cure)]),
    ...(stranger
      ? [refusal(`the container ${stranger.container} on ${source.hostname} uses ${name} too`, "stop it")]
      : []),
    ...(here.fault === undefined ? [] : [refusal(`on ${source.hostname}, ${here.fault}`)]),
    ...(there.fault === undefined ? [] : [refusal(`on ${target.hostname}, ${there.fault}`)]),
    ...(here.size ? [] : [refusal(`${name} could not be measured on ${source.hostname}`, "check that node's disk")]),
  ];
}

/** Sources may be on different disks of the target. Each is asked for the room of all, which errs on the safe side. */
function roomBlockers({ group, surveys, source, target }: Facts): Blocker[] {
  const sightings = (node: LiveNode): Sighting[] => sourcesOf(group).map((name) => surveys.sighting(node.id, name)!);
  const [bytes, files] = (["bytes", "files"] as const).map((key) =>
    sum(sightings(source).map(({ size }) => size?.[key] ?? 0)),
  );
  for (const { room } of sightings(target)) {
    if (!room) continue;
    const needed = GROWTH * bytes! + Math.min(RESERVE.bytes, RESERVE.share * room.totalBytes);
    const remedy = "free some space there, or choose another node";
    if (room.freeBytes < needed)
      return [
        {
          code: "no-room",
          reason: `${target.hostname} has too little room: ${formatBytes(room.freeBytes)} is free, and ${formatBytes(bytes!)} of data needs ${formatBytes(needed)}`,
          remedy,
        },
      ];
    if ((room.freeFiles ?? Infinity) < GROWTH * files!)
      return [
        {
          code: "no-room",
          reason: `${target.hostname} has too little room: ${room.freeFiles} inodes are free, for ${files} files`,
          remedy,
        },
      ];
  }
  return [];
}

/** The code that runs now, or that would on the source. */
export function fingerprintOf({ surveys, source }: Facts, { id, image = "" }: DataService): string | undefined {
  const survey = surveys.of(source.id)!;
  return survey.tasks.find(({ serviceId }) => serviceId === id)?.fingerprint ?? survey.images[image];
}

/** Whether the target has to pull, or could come by other code. */
export function needsRegistry(facts: Facts, service: DataService): boolean {
  const there = facts.surveys.of(facts.target.id)!.images[service.image ?? ""];
  return there === undefined || (!hasDigest(service.image ?? "") && there !== (fingerprintOf(facts, service) ?? there));
}

function serviceBlockers(facts: Facts, service: DataService, answer: RegistryAnswer | undefined): Blocker[] {
  const { surveys, source, target } = facts;
  const { id, name, image = "" } = service;
  const ignored = labelList(service, "ignore-mounts");
  const anonymous = surveys.of(source.id)!.tasks.flatMap((task) => (task.serviceId === id ? task.anonymous : []));
  const has = surveys.of(target.id)!.images[image] !== undefined;
  return [
    ...[...new Set(anonymous)]
      .filter((path) => !ignored.some((each) => each.replace(/\/$/, "") === path))
      .map((path) =>
        refusal(
          `${name} has files in an anonymous volume at ${path}, which Swarm deletes with the task`,
          "mount a named volume there, and copy the files into it",
        ),
      ),
    ...(answer === undefined || answer.kind === "found"
      ? []
      : [
          {
            code: "image",
            reason: has
              ? `${image} would be other code on ${target.hostname} than runs now`
              : `${target.hostname} does not have ${image}, and a job cannot pull it`,
            remedy: `give ${target.hostname} the image that runs now, by docker pull or docker load`,
          } as const,
        ]),
  ];
}

/** `answers` are the registries', for the images that `needsRegistry`. */
export function findingBlockers(facts: Facts, answers: ReadonlyMap<string, RegistryAnswer>): Blocker[] {
  const { group } = facts;
  return [
    ...sourcesOf(group).flatMap((name) => sourceBlockers(facts, name)),
    ...roomBlockers(facts),
    ...mountsInPlace(group).flatMap((mount) => inPlaceBlocker(facts, mount)),
    ...group.services.flatMap((service) => serviceBlockers(facts, service, answers.get(service.id))),
  ];
}
