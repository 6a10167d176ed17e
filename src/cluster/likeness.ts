import { own } from "../base/collections.js";
import { shellWord } from "../base/text.js";
import type { Blocker } from "./blocker.js";
import { platformName } from "./eligibility.js";
import { movesWithData, usesDockerSocket } from "./pins.js";
import type { ImageVerdict, Node, Service } from "./snapshot.js";

/** Whether a service would be the same thing on another node. Swarm checks none of this. */

export const BY_DIGEST = "deploy it from a registry, so that Swarm records its digest";

export function imageVerdict({ imageCheck }: Pick<Service, "imageCheck">, nodeId: string): ImageVerdict {
  return imageCheck ? (own(imageCheck.nodes, nodeId) ?? imageCheck.usual) : "same";
}

export function whyImageIsUnknown({ image, imageCheck }: Service): string {
  const cause = imageCheck?.cause === undefined ? "" : ` and ${imageCheck.cause}`;
  return `${image ?? "its image"} has no digest${cause}, so another node might run other code`;
}

function otherImage(service: Service, { id, hostname }: Node): Blocker | undefined {
  const verdict = imageVerdict(service, id);
  const image = service.image ?? "its image";
  if (verdict === "other")
    return {
      code: "image",
      reason: `${image} would be other code on ${hostname} than runs now`,
      remedy: `give ${hostname} the image that runs now, or ${BY_DIGEST}`,
    };
  if (verdict !== "missing") return undefined;
  return {
    code: "image",
    reason: `${hostname} does not have ${image} and cannot pull it`,
    remedy: `push it to a registry, or copy it there with docker save ${shellWord(image)} and docker load`,
  };
}

/** A spec that lists no platforms runs anywhere as far as Swarm knows, so only its present ones are proven. */
function otherPlatform(service: Service, hosts: readonly Node[], { hostname, platform }: Node): Blocker | undefined {
  const proven = new Set(hosts.flatMap((host) => (host.platform ? platformName(host.platform) : [])));
  if (!platform || proven.size === 0 || proven.has(platformName(platform))) return undefined;
  if (movesWithData(service))
    return {
      code: "platform",
      reason: `its data was written on ${[...proven].join(" and ")}, and ${hostname} is ${platformName(platform)}, another CPU architecture`,
      remedy: "choose a node of the same architecture, or dump and restore the data",
    };
  if (service.platforms.length > 0) return undefined;
  return {
    code: "platform",
    reason: `it runs on ${[...proven].join(" and ")}, and nothing shows that it would on ${hostname}, which is ${platformName(platform)}`,
    remedy: "deploy it from a registry, so that Swarm records its platforms",
  };
}

/** A manager's socket commands the whole swarm, and a worker's cannot even list its services. */
function otherSocket(service: Service, hosts: readonly Node[], { hostname, role }: Node): Blocker | undefined {
  if (!usesDockerSocket(service) || hosts.length === 0 || hosts.some((host) => host.role === role)) return undefined;
  return { code: "socket", reason: `it uses the Docker socket of a ${hosts[0]!.role}, and ${hostname} is a ${role}` };
}

/** A test that says how the service would differ on a node. `hosts` are the nodes that run it. */
export function likenessChecker(service: Service, hosts: readonly Node[]): (node: Node) => Blocker | undefined {
  return (node) =>
    otherPlatform(service, hosts, node) ?? otherSocket(service, hosts, node) ?? otherImage(service, node);
}
