import { groupBy } from "../base/collections.js";
import type { Node } from "./snapshot.js";

type Named = Pick<Node, "id" | "hostname" | "sharedHostname" | "state">;

const SHORT_ID = 8;

/** The name that the node gives itself, which is the one that constraints match. */
export function ownHostname({ hostname, sharedHostname }: Pick<Node, "hostname" | "sharedHostname">): string {
  return sharedHostname ?? hostname;
}

/** What to call a node in a `docker` command, which refuses a hostname that two nodes have. */
export function dockerName(node: Named): string {
  return node.sharedHostname === undefined ? node.hostname : node.id;
}

/**
 * Renames nodes that share a hostname to HOSTNAME@ID, so that every screen tells them apart. A machine that left and
 * joined again is listed twice, and there the one that is up keeps its name.
 */
export function withDistinctNames<T extends Named>(nodes: readonly T[]): T[] {
  const key = (node: T): string => ownHostname(node).toLowerCase();
  const namesakes = groupBy(nodes, key);
  return nodes.map((node) => {
    const others = namesakes.get(key(node))!.filter((other) => other !== node);
    if (others.length === 0) return node;
    const name = ownHostname(node);
    const isTheOneUp = node.state === "ready" && others.every(({ state }) => state !== "ready");
    const short = node.id.slice(0, SHORT_ID);
    const id = others.some((other) => other.id.startsWith(short)) ? node.id : short;
    return { ...node, hostname: isTheOneUp ? name : `${name}@${id}`, sharedHostname: name };
  });
}
