import { sum } from "../base/collections.js";
import { shellWord } from "../base/text.js";
import type { Blocker } from "./blocker.js";
import { constraintChecker } from "./constraints.js";
import { bindingMounts, constraintsToMeet } from "./pins.js";
import { isOpen } from "./placement.js";
import type { GenericResource, Mount, Node, Platform, Plugin, Service } from "./snapshot.js";

/** The rules that depend only on a service and a node, not on what else runs there. */

/** Utilisation that no plan may leave a node above, and that no single move may take it above. */
export const HOT = 0.85;
export const HOT_MEANWHILE = { cpu: 1, memory: 0.9 };
/** Room for rounding in every comparison of loads. */
export const SLACK = 1e-9;

export function whyClosed(node: Node): string | undefined {
  if (isOpen(node)) return undefined;
  if (node.state !== "ready") return `${node.hostname} is ${node.state}`;
  return `${node.hostname} is ${{ active: "opted out", pause: "paused", drain: "drained" }[node.availability]}`;
}

/** Open nodes that meet the service's constraints. */
export function eligibleNodes(nodes: readonly Node[], service: Service): Node[] {
  const unmet = constraintChecker(constraintsToMeet(service));
  return nodes.filter((node) => isOpen(node) && !node.leaving && unmet(node) === undefined);
}

/** Rule 4: the most replicas that a plan may gather on each eligible node. */
export function fairShare(eligible: readonly Node[], replicas: number): (node: Node) => number {
  const cores = sum(eligible.map((node) => node.cpu));
  const even = Math.ceil(replicas / eligible.length);
  return (node) => Math.max(even, Math.floor((replicas * node.cpu) / cores + SLACK));
}

const architectureOf = ({ architecture }: Platform): string =>
  architecture.replace("x86_64", "amd64").replace("aarch64", "arm64");

export function platformName(platform: Platform): string {
  return `${platform.os}/${architectureOf(platform)}`;
}

export function amountOf(resources: readonly GenericResource[] | undefined, kind: string): number {
  return sum((resources ?? []).flatMap((resource) => (resource.kind === kind ? resource.amount : [])));
}

function runsOn(wanted: Platform, actual: Platform): boolean {
  return (
    (wanted.os === "" || wanted.os === actual.os) &&
    (wanted.architecture === "" || architectureOf(wanted) === architectureOf(actual))
  );
}

function hasPlugin(installed: readonly Plugin[], wanted: Plugin): boolean {
  const ofType = installed.filter(({ type }) => type.toLowerCase() === wanted.type.toLowerCase());
  // Old engines list no log plugins at all, and Swarm then takes them on trust.
  if (ofType.length === 0 && wanted.type.toLowerCase() === "log") return true;
  return ofType.some(({ name }) => name === wanted.name || name === `${wanted.name}:latest`);
}

function unconfirmed({ type, source }: Mount, hostname: string): Blocker {
  if (type === "volume")
    return {
      code: "path",
      reason: `the volume ${source} is not confirmed to be the same storage on ${hostname}`,
      remedy: `run swarmopt agent on ${hostname}, and compare docker volume inspect ${shellWord(source ?? "")} on each node`,
    };
  return {
    code: "path",
    reason: `${source} is not confirmed on ${hostname}`,
    remedy: `provide it on ${hostname}, and run swarmopt agent there`,
  };
}

/** A test that says why a node lacks the platform, a plugin, a generic resource or a mounted path that the service needs. */
export function equipmentChecker(service: Service): (node: Node) => Blocker | undefined {
  const paths = bindingMounts(service).filter((mount) => mount.availableOn !== undefined);
  return ({ id, hostname, platform, plugins, genericResources }) => {
    if (platform && service.platforms.length > 0 && !service.platforms.some((wanted) => runsOn(wanted, platform)))
      return { code: "platform", reason: `its image is not built for ${platform.os}/${platform.architecture}` };
    const plugin = plugins && service.plugins.find((wanted) => !hasPlugin(plugins, wanted));
    if (plugin) return { code: "plugin", reason: `${hostname} lacks the plugin ${plugin.name}` };
    const generic = service.genericResources?.find(({ kind, amount }) => amountOf(genericResources, kind) < amount);
    if (generic) return { code: "reservation", reason: `${hostname} does not have ${generic.kind}=${generic.amount}` };
    const path = paths.find((mount) => !mount.availableOn!.includes(id));
    return path && unconfirmed(path, hostname);
  };
}
