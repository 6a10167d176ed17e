import { UserError } from "../base/errors.js";
import { nameList, suggestion } from "../base/text.js";
import { ownHostname } from "../cluster/node-names.js";
import type { Node, Service } from "../cluster/snapshot.js";

export function findNode<T extends Pick<Node, "id" | "hostname" | "sharedHostname" | "state">>(
  nodes: readonly T[],
  name: string,
): T {
  const isNamed = (node: T): boolean =>
    [node.hostname, ownHostname(node)].some((hostname) => hostname.toLowerCase() === name.toLowerCase());
  const named = nodes.filter((node) => node.id === name || isNamed(node));
  // A machine that left and joined again is listed twice, and only one of the two is up.
  const ready = named.filter((node) => node.state === "ready");
  const found = ready.length > 0 ? ready : named;
  if (found.length === 1) return found[0]!;
  if (found.length > 1)
    throw new UserError(`Several nodes are named ${name}. Give one of the ids ${nameList(found.map(({ id }) => id))}.`);
  const guess = suggestion(
    name,
    nodes.map((node) => node.hostname),
  );
  throw new UserError(`No node is named ${name}.${guess || " See `docker node ls`."}`);
}

export function findService<T extends Pick<Service, "id" | "name">>(services: readonly T[], name: string): T {
  const found = services.find((service) => service.id === name || service.name.toLowerCase() === name.toLowerCase());
  if (found) return found;
  const guess = suggestion(
    name,
    services.map((service) => service.name),
  );
  throw new UserError(`No service is named ${name}.${guess || " See `docker service ls`."}`);
}
