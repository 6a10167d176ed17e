import { groupBy } from "../../base/collections.js";
import { nameList, plural, shellWord } from "../../base/text.js";
import { formatBytes, formatDuration, SECOND } from "../../base/units.js";
import { type Advice, changesAnything, SIZE_FIELDS, type Sizes } from "../../sizing/advice.js";
import { formatCores } from "../../sizing/findings.js";
import { MIB } from "../../sizing/headroom.js";
import type { Change, Skipped } from "../../stack-file/index.js";
import { paragraphs, table, wrap } from "./table.js";

type Field = keyof Sizes;

const WORDS: Record<Field, string> = {
  cpuReservation: "CPU reservation",
  memoryReservation: "memory reservation",
  memoryLimit: "memory limit",
};
const UPDATE_FLAGS: Record<Field, string> = {
  cpuReservation: "--reserve-cpu",
  memoryReservation: "--reserve-memory",
  memoryLimit: "--limit-memory",
};
const MOST_COMMANDS = 5;

const has = (advice: Advice, code: string): boolean => advice.findings.some((finding) => finding.code === code);
const namesOf = (advices: readonly Advice[]): string => nameList(advices.map(({ subject }) => subject.name));
const spell = (field: Field, amount: number): string =>
  field === "cpuReservation" ? String(Number(amount.toFixed(3))) : formatBytes(amount);

function statusOf(advice: Advice): "no-advice" | "change" | "keep" {
  if (Object.keys(advice.sizes).length === 0) return "no-advice";
  return changesAnything(advice) ? "change" : "keep";
}

/** What is not known or not advised is null. */
export function adviceAsJson(advice: Advice): object {
  const { subject, sizes, confidence, findings, basis } = advice;
  const { name, stack, current, use, starts, kills } = subject;
  const bytes = (amount: number | undefined): number | null => (amount === undefined ? null : Math.round(amount));
  const cores = (amount: number | undefined): number | null =>
    amount === undefined ? null : Number(amount.toFixed(4));
  return {
    name,
    stack: stack ?? null,
    status: statusOf(advice),
    confidence,
    cpu: { reservation: cores(sizes.cpuReservation) },
    memory: { reservation: bytes(sizes.memoryReservation), limit: bytes(sizes.memoryLimit) },
    current: {
      cpu: { reservation: cores(current.cpuReservation), limit: cores(current.cpuLimit) },
      memory: { reservation: bytes(current.memoryReservation), limit: bytes(current.memoryLimit) },
    },
    evidence: {
      seconds: Math.round((use?.measured ?? 0) / SECOND),
      cpu: {
        p95: cores(use?.cpu.p95),
        peak: cores(use?.cpu.peak),
        throttled: starts ? cores(use?.cpu.throttled) : null,
      },
      memory: {
        p95: bytes(use?.memory.p95),
        peak: bytes(basis?.peak ?? use?.memory.peak),
        startPeak: bytes(starts?.watched),
        cache: use && use.meansOnly < use.measured ? bytes(use.memory.cache) : null,
        growthPerHour: bytes(use?.growth?.perHour),
      },
      oomKills: starts ? kills.length : null,
    },
    findings,
  };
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

function rowOf({ subject, sizes, basis, confidence }: Advice): string[] {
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

/** The services that share a finding word for word are named together. */
export function findingLines(advices: readonly Advice[]): string[] {
  const all = advices.flatMap((advice) =>
    advice.findings.map(({ reason, remedy }) => ({ advice, text: remedy ? `${reason} ${remedy}` : reason })),
  );
  return [...groupBy(all, ({ text }) => text)].flatMap(([text, group]) =>
    wrap(`${namesOf(group.map(({ advice }) => advice))}: ${text}`),
  );
}

export function cautionLines(advices: readonly Advice[]): string[] {
  const tightens = advices.some(
    ({ subject, sizes }) => (sizes.memoryLimit ?? Infinity) < (subject.current.memoryLimit ?? Infinity),
  );
  return tightens
    ? wrap(
        "A JVM, .NET or Node.js sizes its heap by its memory limit. Set the heap's size yourself before you give one a lower limit.",
      )
    : [];
}

function evidenceLines({ subject: { use }, basis }: Advice): string[] {
  if (!use || !basis) return [];
  const cache = basis.cache > 0 ? `, and ${formatBytes(basis.cache)} for code and file cache` : "";
  return [
    `CPU: at most ${formatCores(use.cpu.p95)} for 95% of the time, and ${formatCores(use.cpu.peak)} at its peak.`,
    `Memory: at most ${formatBytes(use.memory.p95)} for 95% of the time, and ${formatBytes(basis.peak)} at its peak.`,
    `The usual limit is that peak, ${formatBytes(basis.headroom)} of headroom${cache}.`,
  ].flatMap((line) => wrap(line));
}

function updateCommand({ subject, sizes }: Advice): string {
  const flags = SIZE_FIELDS.flatMap((field) => {
    const amount = sizes[field];
    if (amount === undefined || amount === subject.current[field]) return [];
    return `${UPDATE_FLAGS[field]} ${field === "cpuReservation" ? spell(field, amount) : `${Math.ceil(amount / MIB)}M`}`;
  });
  return `docker service update ${flags.join(" ")} ${shellWord(subject.name)}`;
}

function nextLines(advices: readonly Advice[], trace: string | undefined): string[] {
  const changing = advices.filter(changesAnything);
  if (changing.length === 0) return [];
  if (trace !== undefined)
    return ["Next: add --write STACK.yml to put this into a stack file, or --override to print a second file."];
  const commands = [...groupBy(changing, ({ subject }) => subject.stack)].flatMap(([stack, members]) => {
    if (stack === undefined) return members.map(updateCommand);
    return `swarmopt size ${shellWord(advices.length === 1 ? members[0]!.subject.name : stack)} --write ${shellWord(`${stack}.yml`)}`;
  });
  const more = commands.length - MOST_COMMANDS;
  return [
    ...wrap("Deploying a change restarts every task of that service."),
    changing.some(({ subject }) => subject.stack)
      ? "Next, with the path of your stack file, or --override for a second file:"
      : "Next:",
    ...commands.slice(0, MOST_COMMANDS).map((command) => `  ${command}`),
    ...(more > 0 ? [`  and ${more} more, which swarmopt size NAME gives`] : []),
  ];
}

export function renderAdvice(advices: readonly Advice[], trace: string | undefined): string[] {
  const header = ["SERVICE", "RESERVE CPU", "RESERVE MEMORY", "MEMORY LIMIT", "PEAK", "HISTORY", "SURE"];
  return paragraphs(
    wrap(verdict(advices)),
    advices.length > 0 ? table(header, advices.map(rowOf)) : [],
    advices.length === 1 ? evidenceLines(advices[0]!) : [],
    findingLines(advices),
    cautionLines(advices),
    nextLines(advices, trace),
  );
}

/** `advised` is the number of services that had any advice. */
export function editLines(
  path: string,
  changes: readonly Change[],
  skipped: readonly Skipped[],
  advised: number,
): string[] {
  const why =
    advised === 0
      ? "there is no advice for its services"
      : skipped.length > 0
        ? "the advice could not be written"
        : "it has the advised sizes already";
  const services = new Set(changes.map(({ key }) => key)).size;
  const rows = changes.map(({ key, field, from, to }) => [key, WORDS[field], from ?? "none", to]);
  return paragraphs(
    wrap(
      changes.length > 0
        ? `Resized ${plural(services, "service")} in ${path}. The swarm is not changed yet.`
        : `${path} was not changed: ${why}.`,
    ),
    rows.length > 0 ? table(["SERVICE", "SETTING", "WAS", "NOW"], rows) : [],
    skipped.flatMap(({ reason, cure }) => wrap(`${reason} ${cure}`)),
  );
}
