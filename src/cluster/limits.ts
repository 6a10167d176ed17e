import { formatBytes, HOUR, parseBytes, parseDuration } from "../base/units.js";
import { parseNumber } from "../base/validate.js";
import { formatCpuList, parseCpuList } from "./cpu-list.js";
import { label, type LabelName } from "./labels.js";
import type { Labels } from "./snapshot.js";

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

export const CPU_WEIGHT = { least: 1, usual: 100, most: 10_000 };
/** A slower task sits in uninterruptible waits for so long that it cannot even be stopped. */
export const LEAST_RATE = 16 * 1024;
const MOST_BYTES = 2 ** 50;

type Reader<T> = { label: LabelName; expected: string; parse: (text: string) => T | undefined };

function within(value: number | undefined, least: number, most: number): number | undefined {
  return value !== undefined && value >= least && value <= most ? Math.round(value) : undefined;
}

function rate(name: LabelName): Reader<number> {
  const parse = (text: string): number | undefined =>
    within(parseBytes(text.replace(/\s*\/\s*s(ec)?$/i, "")), LEAST_RATE, MOST_BYTES);
  return { label: name, expected: `a rate such as 5MB/s, of at least ${formatBytes(LEAST_RATE)}/s`, parse };
}

export const LIMIT_READERS: { [Kind in LimitKind]: Reader<NonNullable<Limits[Kind]>> } = {
  cpuset: {
    label: "cpuset",
    expected: "a list of CPUs such as 0-3,8",
    parse: (text) => formatCpuList(parseCpuList(text) ?? []) || undefined,
  },
  cpuWeight: {
    label: "cpu-weight",
    expected: `a number from ${CPU_WEIGHT.least} to ${CPU_WEIGHT.most}`,
    parse: (text) => within(parseNumber(text), CPU_WEIGHT.least, CPU_WEIGHT.most),
  },
  memory: {
    label: "memory-soft",
    expected: "a size such as 512MiB, of at least 1 MiB",
    parse: (text) => within(parseBytes(text), 1024 ** 2, MOST_BYTES),
  },
  readBps: rate("io.read-bps"),
  writeBps: rate("io.write-bps"),
};

export const SLO_READER: Reader<number> = {
  label: "slo",
  expected: "a response time with its unit, such as 200ms",
  parse: (text) => within(parseDuration(text), 1, HOUR),
};

export const MODE_READER: Reader<boolean> = {
  label: "limits",
  expected: "auto or off",
  parse: (text) => /^auto$/i.test(text) || undefined,
};

/** Lets a label turn off what a config rule turns on. */
export function meansNone(text: string): boolean {
  return /^(|none|off|false|max|unlimited)$/i.test(text);
}

/** What a service's labels ask for. A label that cannot be read asks for nothing, and is named in `faults`. */
export type LimitRequest = { fixed: Limits; auto: boolean; slo?: number; faults: string[] };

export function limitRequestOf(service: { labels: Labels }): LimitRequest {
  const faults: string[] = [];
  const read = <T>({ label: name, expected, parse }: Reader<T>): T | undefined => {
    const text = label(service, name) ?? "";
    const value = parse(text);
    if (value === undefined && !meansNone(text))
      faults.push(`swarmopt.${name}=${text.slice(0, 40)} is not enforced: expected ${expected}.`);
    return value;
  };
  const values = LIMIT_KINDS.map((kind) => [kind, read<LimitValue>(LIMIT_READERS[kind])]);
  const fixed = Object.fromEntries(values.filter(([, value]) => value !== undefined)) as Limits;
  return { fixed, auto: read(MODE_READER) ?? false, slo: read(SLO_READER), faults };
}

export function entriesOf(limits: Limits): [LimitKind, LimitValue][] {
  return LIMIT_KINDS.flatMap((kind) => (limits[kind] === undefined ? [] : [[kind, limits[kind]]]));
}

export function formatLimit(kind: LimitKind, value: LimitValue): string {
  if (kind === "cpuset" || kind === "cpuWeight") return String(value);
  return value === 0 ? "none" : `${formatBytes(Number(value))}${kind === "memory" ? "" : "/s"}`;
}

/** AlphaR's limits for each task of one service on one node. */
export type LearnedLimits = {
  service: string;
  node: string;
  limits: Limits;
  /** Whether it takes more than its share here, and so is meant to wait. */
  isHog: boolean;
  reasons: Partial<Record<LimitKind, string>>;
};
