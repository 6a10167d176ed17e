import { formatBytes, HOUR, parseByteRate, parseBytes, parseDuration, parseSwitch, unitDoubt } from "../base/units.js";
import { parseNumber } from "../base/validate.js";
import { formatCpuList, parseCpuList } from "./cpu-list.js";

/** How the value of each `swarmopt.*` key is read, whether it comes from a label, `swarmopt set` or a config rule. */

export type Reader<T> = {
  /** Completes "expected ...". */
  expected: string;
  /** Null turns the setting off, and undefined is a value that cannot be read. */
  parse: (text: string) => T | null | undefined;
  /** What becomes of a label that cannot be read. */
  otherwise: string;
};

export const CPU_WEIGHT = { least: 1, usual: 100, most: 10_000 };
/** A slower task sits in uninterruptible waits for so long that it cannot even be stopped. */
export const LEAST_RATE = 16 * 1024;
const MOST_BYTES = 2 ** 50;
const MOST_PRICE = 1e12;

const meansNone = (text: string): boolean => /^(|none|off|no|false|max|unlimited)$/i.test(text);

export const unquoted = (text: string): string => text.trim().replace(/^(["'])(.*)\1$/, "$2");

function within(value: number | undefined, least: number, most: number): number | undefined {
  return value !== undefined && value >= least && value <= most ? Math.round(value) : undefined;
}

function limit<T>(expected: string, parse: (text: string) => T | undefined): Reader<T> {
  return { expected, parse: (text) => (meansNone(text) ? null : parse(text)), otherwise: "is not enforced" };
}

/** Takes the brackets and quotes of a YAML or JSON list too. */
function list(expected: string): Reader<string[]> {
  const parse = (text: string): string[] | null | undefined => {
    if (/^none$/i.test(text)) return null;
    const entries = text
      .replace(/^\[(.*)\]$/, "$1")
      .split(",")
      .map(unquoted);
    return entries.filter((entry) => entry !== "");
  };
  return { expected, parse, otherwise: "has no effect" };
}

/** A comma is a decimal one, unless it could as well part thousands, as in "1,300". */
function parsePrice(text: string): number | undefined {
  const price = parseNumber(/^[1-9]\d{0,2},\d{3}$/.test(text) ? text : text.replace(",", "."));
  return price !== undefined && price >= 0 && price <= MOST_PRICE ? price : undefined;
}

/** A weight is whole, so "1,000" is a thousand. "1.000" is a thousand to some and 1 to others. */
function parseWeight(text: string): number | undefined {
  if (/^\d+\.\d{3}$/.test(text)) return undefined;
  return within(parseNumber(text.replace(/(?<=^[1-9]\d?),(?=\d{3}$)/, "")), CPU_WEIGHT.least, CPU_WEIGHT.most);
}

const MOVES = ["overlap", "restart", "with-data", "never"] as const;
const PREFERENCES = ["performance", "balanced", "cost"] as const;

const groups = list("names of groups with commas between them, or none");
const paths = list("absolute paths on the node with commas between them, or none");
const rate = limit(`a rate such as 5MB/s, of at least ${formatBytes(LEAST_RATE)}/s`, (text) =>
  within(parseByteRate(text), LEAST_RATE, MOST_BYTES),
);

type Values = {
  enable: boolean;
  move: (typeof MOVES)[number];
  "move-binds": string[];
  "ignore-mounts": string[];
  together: string[];
  apart: string[];
  prefer: (typeof PREFERENCES)[number];
  price: number;
  cpuset: string;
  "cpu-weight": number;
  "memory-soft": number;
  "io.read-bps": number;
  "io.write-bps": number;
  limits: "auto";
  slo: number;
};

/** A key without its `swarmopt.` prefix. */
export type LabelName = keyof Values;
export type LabelValue<Name extends LabelName> = Values[Name];

export const READERS: { [Name in LabelName]: Reader<Values[Name]> } = {
  enable: { expected: "true or false", parse: parseSwitch, otherwise: "counts as false" },
  // These words grant a permission, so no abbreviation of them is guessed at.
  move: {
    expected: "overlap, restart, with-data or never",
    parse: (text) => MOVES.find((word) => word === text.toLowerCase()),
    otherwise: "counts as never",
  },
  "move-binds": {
    ...paths,
    parse(text) {
      const entries = paths.parse(text);
      return entries?.some((entry) => !entry.startsWith("/")) ? undefined : entries;
    },
  },
  "ignore-mounts": list("mounts' targets or sources with commas between them, or none"),
  together: groups,
  apart: groups,
  prefer: {
    expected: "performance, balanced or cost",
    parse: (text) => PREFERENCES.find((word) => text.length >= 3 && word.startsWith(text.toLowerCase())),
    otherwise: "counts as balanced",
  },
  price: {
    expected: "a number such as 0.25 or 1300, with no unit and no mark between thousands",
    parse: parsePrice,
    otherwise: "has no effect",
  },
  cpuset: limit("a list of CPUs such as 0-3,8", (text) => formatCpuList(parseCpuList(text) ?? []) || undefined),
  "cpu-weight": limit(`a number from ${CPU_WEIGHT.least} to ${CPU_WEIGHT.most}`, parseWeight),
  "memory-soft": limit("a size such as 512MiB, of at least 1 MiB", (text) =>
    within(parseBytes(text), 1024 ** 2, MOST_BYTES),
  ),
  "io.read-bps": rate,
  "io.write-bps": rate,
  limits: limit("auto or off", (text) => (/^auto$/i.test(text) ? "auto" : undefined)),
  slo: limit("a response time with its unit, such as 200ms", (text) => within(parseDuration(text), 1, HOUR)),
};

const WITH_UNITS = new Set<LabelName>(["memory-soft", "io.read-bps", "io.write-bps", "slo"]);

export function isReadable(name: LabelName, text: string): boolean {
  return READERS[name].parse(text) !== undefined;
}

/** What to say of a value that cannot be read: "expected ...", and the ambiguity if it has one. */
export function expectation(name: LabelName, text: string): string {
  const doubt = WITH_UNITS.has(name) ? unitDoubt(text) : undefined;
  return `expected ${READERS[name].expected}${doubt === undefined ? "" : ` (${doubt})`}`;
}
