import { groupBy } from "../../base/collections.js";
import { plural } from "../../base/text.js";
import { SECOND } from "../../base/units.js";
import { type Advice, changesAnything, type Sizes } from "../../sizing/advice.js";
import {
  ADVICE_COLUMNS,
  adviceRow,
  cautionOf,
  evidenceOf,
  namesOf,
  statusOf,
  updateCommand,
  verdict,
  writeCommand,
} from "../../sizing/words.js";
import type { Change, Skipped } from "../../stack-file/index.js";
import { paragraphs, table, wrap } from "./table.js";

type Field = keyof Sizes;

const WORDS: Record<Field, string> = {
  cpuReservation: "CPU reservation",
  memoryReservation: "memory reservation",
  memoryLimit: "memory limit",
};
const MOST_COMMANDS = 5;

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

/** The services that share a finding word for word are named together. */
export function findingLines(advices: readonly Advice[]): string[] {
  const all = advices.flatMap((advice) =>
    advice.findings.map(({ reason, remedy }) => ({ advice, text: remedy ? `${reason} ${remedy}` : reason })),
  );
  return [...groupBy(all, ({ text }) => text)].flatMap(([text, group]) =>
    wrap(`${namesOf(group.map(({ advice }) => advice))}: ${text}`),
  );
}

export const cautionLines = (advices: readonly Advice[]): string[] => cautionOf(advices).flatMap((line) => wrap(line));

function nextLines(advices: readonly Advice[], trace: string | undefined): string[] {
  const changing = advices.filter(changesAnything);
  if (changing.length === 0) return [];
  if (trace !== undefined)
    return ["Next: add --write STACK.yml to put this into a stack file, or --override to print a second file."];
  const commands = [...groupBy(changing, ({ subject }) => subject.stack)].flatMap(([stack, members]) => {
    if (stack === undefined) return members.map(updateCommand);
    return writeCommand(advices.length === 1 ? members[0]!.subject.name : stack, stack);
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
  return paragraphs(
    wrap(verdict(advices)),
    advices.length > 0 ? table(ADVICE_COLUMNS, advices.map(adviceRow)) : [],
    advices.length === 1 ? evidenceOf(advices[0]!).flatMap((line) => wrap(line)) : [],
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
