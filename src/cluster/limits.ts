import { formatBytes } from "../base/units.js";
import { expectation, isReadable } from "./label-values.js";
import { label, type LabelName, labelValue, LIMIT_LABELS } from "./labels.js";
import type { Labels } from "./snapshot.js";

export { CPU_WEIGHT, LEAST_RATE } from "./label-values.js";

/** What can be set on one task. A kind that is absent is left as the task started. */
export type Limits = {
  cpuset?: string;
  /** From 1 to 10,000, as on cgroup v2, where a task starts with 100. */
  cpuWeight?: number;
  /** Bytes above which the task is the first to give memory back when its node runs short. It never kills. */
  memory?: number;
  /** Bytes a second, on each disk that the task uses. */
  readBps?: number;
  writeBps?: number;
};

export const LIMIT_KINDS = ["cpuset", "cpuWeight", "memory", "readBps", "writeBps"] as const;
export type LimitKind = (typeof LIMIT_KINDS)[number];
/** 0 stands for no limit on memory or a rate. */
export type LimitValue = string | number;

export const LIMIT_KEYS = {
  cpuset: "cpuset",
  cpuWeight: "cpu-weight",
  memory: "memory-soft",
  readBps: "io.read-bps",
  writeBps: "io.write-bps",
} as const satisfies Record<LimitKind, LabelName>;

/** What a service's labels ask for. A label that cannot be read asks for nothing, and is named in `faults`. */
export type LimitRequest = { fixed: Limits; auto: boolean; slo?: number; faults: string[] };

export function limitRequestOf(service: { labels: Labels }): LimitRequest {
  const faults = LIMIT_LABELS.flatMap((name) => {
    const text = label(service, name);
    if (text === undefined || isReadable(name, text)) return [];
    return `swarmopt.${name}=${text.slice(0, 40)} is not enforced: ${expectation(name, text)}.`;
  });
  const values = LIMIT_KINDS.map((kind) => [kind, labelValue(service, LIMIT_KEYS[kind])]);
  const fixed = Object.fromEntries(values.filter(([, value]) => value !== undefined)) as Limits;
  return { fixed, auto: labelValue(service, "limits") === "auto", slo: labelValue(service, "slo"), faults };
}

export function entriesOf(limits: Limits): [LimitKind, LimitValue][] {
  return LIMIT_KINDS.flatMap((kind) => (limits[kind] === undefined ? [] : [[kind, limits[kind]]]));
}

export function formatLimit(kind: LimitKind, value: LimitValue): string {
  if (kind === "cpuset" || kind === "cpuWeight") return String(value);
  return value === 0 ? "none" : `${formatBytes(Number(value))}${kind === "memory" ? "" : "/s"}`;
}
