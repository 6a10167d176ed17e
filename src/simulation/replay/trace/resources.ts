import { closest } from "../../../base/text.js";
import { parseBytes } from "../../../base/units.js";
import type { Resource } from "../../../cluster/snapshot.js";
import { wordsOf } from "./reading.js";

/** What a row or a column measures. */
export type Measure = {
  resource: Resource;
  /** Percent, or how many cores or MiB one of the unit is. */
  unit?: number | "%";
  /** False for `memory_limit` or `memroy`, which speak of a resource but may not be its load. */
  certain: boolean;
};

const NAMES: Record<Resource, string[]> = {
  cpu: ["cpu", "cpus", "vcpu", "vcpus", "processor", "core", "cores", "millicores", "mcpu", "nanocores", "nanocpus"],
  memory: ["memory", "mem", "ram", "rss"],
};
const CORES = new Map([
  ...["core", "cores", "cpus", "vcpu", "vcpus"].map((word) => [word, 1] as const),
  ...["m", "millicores", "mcpu"].map((word) => [word, 1e-3] as const),
  ...["nanocores", "nanocpus"].map((word) => [word, 1e-9] as const),
]);
const PERCENT = new Set(["%", "percent", "percentage", "pct", "perc"]);
const USE = /^(use|used|usage|load|util|utili[sz]ation|rate|working|set|container|in)$/;

function unitOf(word: string, resource: Resource): Measure["unit"] {
  if (PERCENT.has(word)) return "%";
  if (resource === "cpu") return CORES.get(word);
  const symbol = word.replace(/^(?:([kmgt])(?:ilo|ega|iga|era|[ei]bi)?)?bytes?$/, "$1b");
  const bytes = /^\d/.test(symbol) ? undefined : parseBytes(`1${symbol}`);
  return bytes === undefined ? undefined : bytes / 1024 ** 2;
}

/** Reads `cpu`, `cpu_cores`, `CPU usage %` or `Memory (MiB)`. Another resource gives nothing. */
export function measureOf(text: string): Measure | undefined {
  const words = wordsOf(text).flatMap(
    (word) => /^(cpu|memory|mem|ram)([kmgt]i?b|cores|usage)$/.exec(word)?.slice(1) ?? word,
  );
  for (const resource of ["cpu", "memory"] as const) {
    if (!words.some((word) => NAMES[resource].includes(word))) continue;
    const units = new Set(words.map((word) => unitOf(word, resource)).filter((unit) => unit !== undefined));
    const isKnown = (word: string): boolean =>
      NAMES[resource].includes(word) || USE.test(word) || unitOf(word, resource) !== undefined;
    return { resource, unit: [...units][0], certain: units.size < 2 && words.every(isKnown) };
  }
  if (words.some((word) => closest(word, ["memory"], 2))) return { resource: "memory", certain: false };
  return undefined;
}

/** Whether a title speaks of what is used, as `memory_used_mb` does, and not of what there is. */
export function speaksOfUse(title: string): boolean {
  return wordsOf(title).some((word) => word !== "in" && USE.test(word));
}
