import { type LabelName, type LabelValue, READERS, unquoted } from "./label-values.js";
import type { Labels, Node, Service } from "./snapshot.js";

export type { LabelName };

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
const PLACEMENT_LABELS = ["enable", "move", "move-binds", "ignore-mounts", "together", "apart", "prefer"] as const;
export const SERVICE_LABELS = [...PLACEMENT_LABELS, ...LIMIT_LABELS] as const satisfies LabelName[];
export const NODE_LABELS = ["enable", "price"] as const satisfies LabelName[];
export type ServiceKey = (typeof SERVICE_LABELS)[number];

type Labelled = { labels: Labels };

/** Whether `key` is `swarmopt.NAME`, in any letter case. */
export function isKeyOf(name: string, key: string): boolean {
  return key.trim().toLowerCase() === `swarmopt.${name}`;
}

/** The text of `swarmopt.NAME`, without the quotes that a list entry keeps. */
export function label({ labels }: Labelled, name: LabelName): string | undefined {
  for (const key in labels) if (isKeyOf(name, key)) return unquoted(labels[key]!);
  return undefined;
}

/** Undefined if the label is absent, turned off or unreadable. `labelFaults` names the unreadable ones. */
export function labelValue<Name extends LabelName>(item: Labelled, name: Name): LabelValue<Name> | undefined {
  const text = label(item, name);
  return text === undefined ? undefined : (READERS[name].parse(text) ?? undefined);
}

export function labelList(item: Labelled, name: "move-binds" | "ignore-mounts" | "together" | "apart"): string[] {
  return labelValue(item, name) ?? [];
}

/** The groups that a service is in, in lower case. */
export function groupsOf(service: Service, kind: "together" | "apart"): string[] {
  return labelList(service, kind).map((group) => group.toLowerCase());
}

/** A value that cannot be read opts out too: whoever wrote it wanted something other than the default. */
export function isOptedOut(item: Labelled): boolean {
  return label(item, "enable") !== undefined && labelValue(item, "enable") !== true;
}

export function priceOf(node: Node): number {
  return labelValue(node, "price") ?? node.price;
}

const PERFORMANCE_WEIGHTS = { performance: 0.8, balanced: 0.5, cost: 0.2 };

/** The weight that a service gives to performance under the `cost` goal; price gets the rest. */
export function performanceWeight(service: Service): number {
  return PERFORMANCE_WEIGHTS[labelValue(service, "prefer") ?? "balanced"];
}
