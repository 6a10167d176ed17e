import { posix } from "node:path";
import { nameList, shellWord } from "../base/text.js";
import type { Blocker } from "./blocker.js";
import { isReadable, READERS } from "./label-values.js";
import { isOptedOut, label, labelList } from "./labels.js";
import type { Mount, Service } from "./snapshot.js";
import { whyStateful } from "./stateful-images.js";
import { keptConstraint } from "./tie.js";

/** Why a service stays where it is. */
export type Pin = Blocker & {
  /** Set for a volume whose plugin may or may not give every node the same data. */
  pluginVolume?: { driver: string; source: string };
};

/** How one replica takes the place of another. */
export type Replacement = "overlap" | "restart";
export type MoveMethod = Replacement | "with-data";

const NOT_DATA = new Set(["/var/run/docker.sock", "/run/docker.sock", "/etc/localtime", "/etc/timezone"]);

/** The socket, rootless or not, a folder that holds it, or the pipe of Windows. */
const DOCKER_SOCKET = /\/docker\.sock$|^\/(var|run|var\/run)?$|pipe[\\/]docker_engine$/;

/** In seconds. Swarm's minute also has to cover the node's 2 s before the signal, and the kill at the end. */
const LONGEST_STOP = 55;

const withoutTrailingSlash = (path: string): string => path.replace(/(?<=.)\/$/, "");

function heededMounts(service: Service): Mount[] {
  const ignored = new Set(labelList(service, "ignore-mounts").map(withoutTrailingSlash));
  return service.mounts.filter(
    ({ source = "", target = "" }) =>
      !ignored.has(withoutTrailingSlash(target)) && !ignored.has(withoutTrailingSlash(source)),
  );
}

/** The mounts that can tie a service to a node. */
export function bindingMounts(service: Service): Mount[] {
  return heededMounts(service).filter(
    ({ type, source = "" }) =>
      ["volume", "bind", "cluster"].includes(type) && !(type === "bind" && NOT_DATA.has(source)),
  );
}

export function usesDockerSocket(service: Service): boolean {
  return heededMounts(service).some(
    ({ type, source = "" }) => type !== "volume" && DOCKER_SOCKET.test(withoutTrailingSlash(source)),
  );
}

/** The folder that a move with data would take along for this mount: a local volume, or a bind that is declared. */
export function carriedSource(service: Pick<Service, "labels">, mount: Mount): string | undefined {
  const { type, source, driver = "local", shared } = mount;
  if (shared || !source || source.includes("{{")) return undefined;
  if (type === "volume") return driver === "local" ? source : undefined;
  const path = withoutTrailingSlash(posix.normalize(source));
  const declared = labelList(service, "move-binds").map((each) => withoutTrailingSlash(posix.normalize(each)));
  return type === "bind" && declared.includes(path) ? path : undefined;
}

export function movesWithData(service: Service): boolean {
  return (
    label(service, "move")?.toLowerCase() === "with-data" &&
    bindingMounts(service).some((mount) => carriedSource(service, mount) !== undefined)
  );
}

export function ownConstraints({ constraints, keptOn }: Pick<Service, "constraints" | "keptOn">): string[] {
  const tie = keptOn === undefined ? -1 : constraints.lastIndexOf(keptConstraint(keptOn));
  return constraints.filter((_, index) => index !== tie);
}

/** Those that bind a plan: a service that moves with its data takes its tie along. */
export function constraintsToMeet(service: Service): string[] {
  return service.keptOn !== undefined && movesWithData(service) ? ownConstraints(service) : service.constraints;
}

export const START_FIRST: Pin = {
  code: "data",
  reason: "it updates start-first, which on one node would put two writers on its data",
  remedy: "deploy it with update_config.order: stop-first",
};

/** `move=overlap` is the owner's word that two of its tasks may run at once. */
export function wouldWriteTwice(service: Service): boolean {
  return service.updateOrder === "start-first" && label(service, "move")?.toLowerCase() !== "overlap";
}

export function dataPin(service: Service, mount: Mount, replicas = 1): Pin | undefined {
  const { type, source, target, driver = "local", shared, readOnly } = mount;
  const consent = `swarmopt set ${shellWord(service.name)} move=with-data`;
  const mayConsent = replicas <= 1;
  if (shared || (type === "bind" && readOnly)) return undefined;
  if (type === "bind")
    return {
      code: "data",
      reason: `writable bind mount ${source ?? target ?? ""}`.trim(),
      remedy: "mount it :ro, put it on shared storage and under sharedPaths, or declare it in swarmopt.move-binds",
    };
  // Its plugin may let only one node attach it, and then the new task would wait for the old one for ever.
  if (type === "cluster")
    return {
      code: "data",
      reason: `cluster volume ${source}`,
      pluginVolume: { driver: "cluster", source: source ?? "" },
    };
  if (!source)
    return {
      code: "data",
      reason: `anonymous volume${target ? ` at ${target}` : ""}`,
      remedy: "mount shared storage there",
    };
  const reason = `${driver} volume ${source}`;
  if (driver === "local")
    return {
      code: "data",
      reason,
      remedy: mayConsent && carriedSource(service, mount) ? consent : `put ${source} on shared storage`,
    };
  // Only the owner knows whether a plugin's volumes follow their task.
  return { code: "data", reason, pluginVolume: { driver, source } };
}

export function keepsData(service: Service): boolean {
  return bindingMounts(service).some((mount) => dataPin(service, mount) !== undefined);
}

function portsText({ hostPorts }: Service): string {
  // Port 0 leaves the number to Docker.
  const ports = [...new Set(hostPorts.flatMap(({ port }) => (port === 0 ? [] : String(port))))];
  return ports.length === 0 ? "a port" : `${ports.length === 1 ? "port" : "ports"} ${nameList(ports)}`;
}

/** A batch that restarts on failure looks like a server that does, unless the server shows that it serves. */
export function whyOneShot(service: Service): string | undefined {
  const { restartCondition, healthCheck, publishesPorts, polledBy } = service;
  if (restartCondition === "none") return "runs once (restart condition none), and a move would run it again";
  return restartCondition === "on-failure" && !healthCheck && !publishesPorts && polledBy === undefined
    ? "may be a batch (restart condition on-failure, no health check or port), and a move would run it again"
    : undefined;
}

/** The pins that the owner lifts by saying, with `swarmopt.move`, how the service may move. */
function* doubts(service: Service, replicas: number): Generator<Pin> {
  const allow = (method: MoveMethod): string => `swarmopt set ${shellWord(service.name)} move=${method}`;
  const oneShot = whyOneShot(service);
  if (oneShot)
    yield {
      code: "one-shot",
      reason: oneShot,
      remedy: `if it may start again: ${allow(moveMethod(service, replicas))}`,
    };
  const stateful = whyStateful(service);
  if (stateful)
    yield {
      code: "stateful",
      reason: stateful,
      remedy: replicas > 1 ? "replace its members by hand, one at a time" : "move it by hand, with any data",
    };
  if (service.identity.length > 0)
    yield { code: "identity", reason: `takes its identity from ${service.identity.join(" and ")}` };
  if (service.hostNetwork) yield { code: "host-address", reason: "uses the host's network" };
  if (service.hostPorts.length > 0)
    yield { code: "host-address", reason: `publishes ${portsText(service)} on its node` };
  if (!service.inspected)
    yield {
      code: "uninspected",
      reason: "not inspected, so it may have an anonymous volume",
      remedy: "run swarmopt install, which puts an agent on its node",
    };
  if (replicas === 1 && service.updateOrder === "stop-first" && !service.restartAllowed)
    yield { code: "lone", reason: "one replica, stop-first", remedy: allow("restart") };
}

/** Swarm waits a minute for the old task to stop, and then starts the new one regardless. */
export function whyNoRestart({ stopGraceSeconds = 0 }: Pick<Service, "stopGraceSeconds">): string | undefined {
  return stopGraceSeconds > LONGEST_STOP
    ? `its stop grace period is over ${LONGEST_STOP} s, and after a minute Swarm would run two copies`
    : undefined;
}

/** Every reason why a service may not move, the gravest first. */
export function pinsOf(service: Service, replicas: number): Pin[] {
  if (service.mode !== "replicated")
    return [service.mode === "global" ? { code: "global", reason: "global service" } : { code: "job", reason: "job" }];
  if (isOptedOut(service)) return [{ code: "opted-out", reason: "opted out by swarmopt.enable" }];
  const move = label(service, "move")?.toLowerCase();
  if (move === "never") return [{ code: "opted-out", reason: "swarmopt.move=never" }];
  if (move !== undefined && !isReadable("move", move))
    return [
      { code: "opted-out", reason: `unknown swarmopt.move=${move}`, remedy: `set it to ${READERS.move.expected}` },
    ];
  const slowStop = moveMethod(service, replicas) === "restart" ? whyNoRestart(service) : undefined;
  const holds: Blocker[] =
    slowStop === undefined
      ? service.holds
      : [...service.holds, { code: "slow-stop", reason: slowStop, remedy: "shorten stop_grace_period" }];
  const isCarried = movesWithData(service);
  const data = bindingMounts(service)
    .filter((mount) => !isCarried || carriedSource(service, mount) === undefined)
    .flatMap((mount) => dataPin(service, mount, replicas) ?? []);
  if (isCarried && service.updateOrder === "start-first") data.push(START_FIRST);
  if (isCarried && replicas > 1) data.push({ code: "data", reason: "plans move data only for a single replica" });
  // Without data to take along, `with-data` allows no more than the downtime.
  const isUnanswered = move === undefined || (move === "with-data" && !isCarried);
  // On shared storage, the members of a cluster would write to the same files.
  const isCluster = data.length > 0 && replicas > 1 && whyStateful(service) !== undefined;
  const restartAllowed = service.restartAllowed || move === "with-data";
  return [
    ...(isCluster ? data.map(({ code, reason }) => ({ code, reason })) : data),
    ...(isUnanswered ? doubts({ ...service, restartAllowed }, replicas) : []),
    ...holds.map((hold) => ({ ...hold, remedy: hold.remedy ?? "wait for it to settle" })),
  ];
}

/** How a service that is not pinned moves. Two copies of a lone stop-first replica never run without the label. */
export function moveMethod(service: Service, replicas: number): MoveMethod {
  return movesWithData(service) ? "with-data" : replacementOf(service, replicas);
}

export function replacementOf(service: Service, replicas: number): Replacement {
  const move = label(service, "move")?.toLowerCase();
  if (move === "overlap" || move === "restart") return move;
  return replicas === 1 && service.updateOrder === "stop-first" ? "restart" : "overlap";
}
