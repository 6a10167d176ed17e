/** The words for advice that the terminal and the dashboard share. */
import { nameList, shellWord } from "../base/text.js";
import { DAY, formatBytes, formatDuration } from "../base/units.js";
import { type Advice, changesAnything, SIZE_FIELDS, type Sizes } from "./advice.js";
import { formatCores } from "./findings.js";
import { MIB } from "./headroom.js";

type Field = keyof Sizes;

/** How far back advice looks, and how much of that must be measured, unless the operator says otherwise. */
export const USUAL_WINDOW = { since: 14 * DAY, minHistory: DAY };

const UPDATE_FLAGS: Record<Field, string> = {
  cpuReservation: "--reserve-cpu",
  memoryReservation: "--reserve-memory",
  memoryLimit: "--limit-memory",
};

const has = (advice: Advice, code: string): boolean => advice.findings.some((finding) => finding.code === code);
export const namesOf = (advices: readonly Advice[]): string => nameList(advices.map(({ subject }) => subject.name));
const spell = (field: Field, amount: number): string =>
  field === "cpuReservation" ? String(Number(amount.toFixed(3))) : formatBytes(amount);

export function statusOf(advice: Advice): "no-advice" | "change" | "keep" {
  if (Object.keys(advice.sizes).length === 0) return "no-advice";
  return changesAnything(advice) ? "change" : "keep";
}

export function verdict(advices: readonly Advice[]): string {
  if (advices.length === 0) return "There is no service to size.";
  const count = (status: string): number => advices.filter((advice) => statusOf(advice) === status).length;
  const [change, keep, none] = [count("change"), count("keep"), count("no-advice")];
  const [leaks, killed] = [
    advices.filter((each) => has(each, "leak")),
    advices.filter((each) => has(each, "oom-killed")),
  ];
  const subject = (some: number): string =>
    advices.length === 1 ? advices[0]!.subject.name : `${some} of ${advices.length} services`;
  return [
    change > 0 && `${subject(change)} should be resized.`,
    keep > 0 && `${subject(keep)} ${keep === 1 ? "is" : "are"} sized well.`,
    none > 0 && `There is no advice for ${subject(none)}.`,
    leaks.length > 0 && `Leaking memory: ${namesOf(leaks)}.`,
    killed.length > 0 && `OOM-killed: ${namesOf(killed)}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

export const ADVICE_COLUMNS = ["SERVICE", "RESERVE CPU", "RESERVE MEMORY", "MEMORY LIMIT", "PEAK", "HISTORY", "SURE"];

export function adviceRow({ subject, sizes, basis, confidence }: Advice): string[] {
  const cells = SIZE_FIELDS.map((field) => {
    const [now, advised] = [subject.current[field], sizes[field]];
    const before = now === undefined ? "none" : spell(field, now);
    if (advised === undefined) return now === undefined ? "-" : before;
    return advised === now ? before : `${before} → ${spell(field, advised)}`;
  });
  const peak = basis?.peak ?? subject.use?.memory.peak;
  const history = subject.use ? formatDuration(subject.use.measured) : "-";
  return [
    subject.name,
    ...cells,
    peak === undefined ? "-" : formatBytes(peak),
    history,
    confidence === "none" ? "-" : confidence,
  ];
}

export function evidenceOf({ subject: { use }, basis }: Advice): string[] {
  if (!use || !basis) return [];
  const cache = basis.cache > 0 ? `, and ${formatBytes(basis.cache)} for code and file cache` : "";
  return [
    `CPU: at most ${formatCores(use.cpu.p95)} for 95% of the time, and ${formatCores(use.cpu.peak)} at its peak.`,
    `Memory: at most ${formatBytes(use.memory.p95)} for 95% of the time, and ${formatBytes(basis.peak)} at its peak.`,
    `The usual limit is that peak, ${formatBytes(basis.headroom)} of headroom${cache}.`,
  ];
}

export function cautionOf(advices: readonly Advice[]): string[] {
  const tightens = advices.some(
    ({ subject, sizes }) => (sizes.memoryLimit ?? Infinity) < (subject.current.memoryLimit ?? Infinity),
  );
  return tightens
    ? [
        "A JVM, .NET or Node.js sizes its heap by its memory limit. Set the heap's size yourself before you give one a lower limit.",
      ]
    : [];
}

export function writeCommand(name: string, stack: string): string {
  return `swarmopt size ${shellWord(name)} --write ${shellWord(`${stack}.yml`)}`;
}

export function updateCommand({ subject, sizes }: Advice): string {
  const flags = SIZE_FIELDS.flatMap((field) => {
    const amount = sizes[field];
    if (amount === undefined || amount === subject.current[field]) return [];
    return `${UPDATE_FLAGS[field]} ${field === "cpuReservation" ? spell(field, amount) : `${Math.ceil(amount / MIB)}M`}`;
  });
  return `docker service update ${flags.join(" ")} ${shellWord(subject.name)}`;
}
