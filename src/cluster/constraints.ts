import { BlockList, isIP } from "node:net";
import { own } from "../base/collections.js";
import { ownHostname } from "./node-names.js";
import type { Node } from "./snapshot.js";

/** Swarm's constraint grammar, as swarmkit's `manager/constraint` reads it. */
export type Constraint = { key: string; equal: boolean; value: string };

export type Constrained = Pick<
  Node,
  "id" | "hostname" | "sharedHostname" | "role" | "platform" | "address" | "labels" | "engineLabels"
>;

const KEY = /^[a-z_][a-z0-9\-_.]+$/i;
const VALUE = /^[a-z0-9:\-_\s.*()?+[\]\\^$|/]+$/i;

export function parseConstraint(text: string): Constraint | undefined {
  const operator = ["==", "!="].find((candidate) => text.includes(candidate));
  if (operator === undefined) return undefined;
  const at = text.indexOf(operator);
  const key = text.slice(0, at).trim();
  const value = text.slice(at + 2).trim();
  return KEY.test(key) && VALUE.test(value) ? { key, equal: operator === "==", value } : undefined;
}

/** The value that a `node.labels.X` or `engine.labels.X` key takes: "" without the label, undefined for other keys. */
export function labelValue(node: Constrained, key: string): string | undefined {
  const match = /^(node|engine)\.labels\.(.+)$/i.exec(key);
  if (!match) return undefined;
  return own(match[1]!.toLowerCase() === "node" ? node.labels : node.engineLabels, match[2]!) ?? "";
}

function attribute(node: Constrained, key: string): string | undefined {
  switch (key.toLowerCase()) {
    case "node.id":
      return node.id;
    case "node.hostname":
      return ownHostname(node);
    case "node.role":
      return node.role;
    case "node.platform.os":
      return node.platform?.os ?? "";
    case "node.platform.arch":
      return node.platform?.architecture ?? "";
    default:
      return labelValue(node, key);
  }
}

/** Undefined when `range` is neither an address nor a CIDR range. */
function inRange(address: string, range: string): boolean | undefined {
  const [, network = "", prefix] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(range) ?? [];
  const bits = { 4: 32, 6: 128 }[isIP(network)];
  if (bits === undefined || Number(prefix ?? bits) > bits) return undefined;
  if (isIP(address) === 0) return false;
  const list = new BlockList();
  list.addSubnet(network, Number(prefix ?? bits), bits === 32 ? "ipv4" : "ipv6");
  return list.check(address, isIP(address) === 4 ? "ipv4" : "ipv6");
}

/** An unknown key or a malformed range matches no node, under either operator. */
export function satisfies(node: Constrained, { key, equal, value }: Constraint): boolean {
  if (key.toLowerCase() === "node.ip") return inRange(node.address ?? "", value) === equal;
  const actual = attribute(node, key);
  return actual !== undefined && (actual.toLowerCase() === value.toLowerCase()) === equal;
}

/** A test that gives the first of `constraints` that a node fails. One that does not parse fails everywhere. */
export function constraintChecker(constraints: readonly string[]): (node: Constrained) => string | undefined {
  const parsed = constraints.map((text) => ({ text, constraint: parseConstraint(text) }));
  return (node) => parsed.find(({ constraint }) => !constraint || !satisfies(node, constraint))?.text;
}
