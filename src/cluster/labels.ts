import { parseSwitch } from "../base/units.js";
import { parseNumber } from "../base/validate.js";
import type { Labels, Node, Service } from "./snapshot.js";

export const STACK_LABEL = "com.docker.stack.namespace";

/** The labels that a user may set, without their `swarmopt.` prefix. */
export const LIMIT_LABELS = [
  "cpuset",
  "cpu-weight",
  "memory-soft",
  "io.read-bps",
  "io.write-bps",
  "limits",
  "slo",
] as const;
const PLACEMENT_LABELS = ["enable", "move", "ignore-mounts", "together", "apart", "prefer"] as const;
export const SERVICE_LABELS = [...PLACEMENT_LABELS, ...LIMIT_LABELS] as const;
export const NODE_LABELS = ["enable", "price"] as const;
export type LabelName = (typeof SERVICE_LABELS)[number] | (typeof NODE_LABELS)[number];

type Labelled = { labels: Labels };

/** The value of `swarmopt.NAME`, whatever the letter case of its key, without the quotes that a list entry keeps. */
export function label({ labels }: Labelled, name: LabelName): string | undefined {
  const wanted = `swarmopt.${name}`;
  for (const key in labels)
    if (key.trim().toLowerCase() === wanted) return labels[key]!.trim().replace(/^(["'])(.*)\1$/, "$2");
  return undefined;
}

export function labelList(item: Labelled, name: LabelName): string[] {
  return (label(item, name)?.split(",") ?? []).map((entry) => entry.trim()).filter((entry) => entry !== "");
}

/** The groups that a service is in, in lower case. */
export function groupsOf(service: Service, kind: "together" | "apart"): string[] {
  return labelList(service, kind).map((group) => group.toLowerCase());
}

/** A value that cannot be read opts out too: whoever wrote it wanted something other than the default. */
export function isOptedOut(item: Labelled): boolean {
  const value = label(item, "enable");
  return value !== undefined && parseSwitch(value) !== true;
}

export function priceOf(node: Node): number {
  const price = parseNumber(label(node, "price") ?? "");
  return price !== undefined && price >= 0 ? price : node.price;
}

/** The weight that a service gives to performance under the `cost` goal; price gets the rest. */
export function performanceWeight(service: Service): number {
  const preference = label(service, "prefer")?.toLowerCase();
  if (preference === "performance") return 0.8;
  return preference === "cost" ? 0.2 : 0.5;
}
