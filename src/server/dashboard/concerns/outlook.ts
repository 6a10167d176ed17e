/** The concerns that come of the slow answers: those of `size` and of `capacity`. */
import { nameList, plural, shellWord } from "../../../base/text.js";
import { formatBytes, formatDuration } from "../../../base/units.js";
import type { CapacityReport } from "../../../capacity/report.js";
import { daysText, harmSentence } from "../../../capacity/words.js";
import type { Contention } from "../../../contention/slowdown.js";
import type { Concern } from "../../../dashboard/api.js";
import { type Advice, changesAnything, type FindingCode } from "../../../sizing/advice.js";
import { namesOf } from "../../../sizing/words.js";

/** The days until a disk or a node's memory is full, below which that has each severity. */
const DAYS_LEFT = { critical: 1, warning: 7, notice: 30 } as const;
const LOSSES_NAMED = 3;

const SIZE_CONCERNS: Partial<Record<FindingCode, [kind: string, Concern["severity"], title: string]>> = {
  leak: ["leaks", "warning", "leaks memory"],
  throttled: ["services held back by a CPU limit", "notice", "is held back by its own CPU limit"],
  "near-limit": ["services at their memory limit", "notice", "is at its memory limit"],
};

export function sizeConcerns(advices: readonly Advice[], { slowdowns }: Contention): Concern[] {
  const throttledNow = new Set(
    slowdowns.flatMap(({ service, limit, minor }) => (limit?.kind === "cpu" && !minor ? service : [])),
  );
  const found = advices.flatMap(({ subject: { name, use }, findings }) =>
    findings.flatMap(({ code, reason, remedy }): Concern[] => {
      if (!SIZE_CONCERNS[code] || (code === "throttled" && throttledNow.has(name))) return [];
      const [kind, severity, title] = SIZE_CONCERNS[code];
      const evidence = [use ? `${reason} That goes by ${formatDuration(use.measured)} of its history.` : reason];
      const command = `swarmopt size ${shellWord(name)}`;
      return [{ kind, severity, title: `${name} ${title}.`, evidence, advice: remedy, command, names: [name] }];
    }),
  );
  const changing = advices.filter(changesAnything);
  if (changing.length === 0) return found;
  return found.concat({
    kind: "sizes",
    severity: "notice",
    title: `${plural(changing.length, "service")} should be resized.`,
    evidence: [`The reservations or limits of ${namesOf(changing)} are missing, or far from what was measured.`],
    command: "swarmopt size",
    names: [],
  });
}

function growthConcerns({ growth = [] }: CapacityReport): Concern[] {
  return growth
    .filter((each) => each.trend === "growing")
    .sort((a, b) => a.daysLeft.likely - b.daysLeft.likely)
    .flatMap(({ hostname, resource, used, total, bytesPerDay, days, daysLeft, confidence }): Concern[] => {
      const severity = (["critical", "warning", "notice"] as const).find((each) => daysLeft.likely < DAYS_LEFT[each]);
      if (!severity) return [];
      return [
        {
          kind: "nodes that are filling up",
          severity,
          title: `The ${resource} of ${hostname} will be full in ${daysText(daysLeft.likely)}.`,
          evidence: [
            `It holds ${formatBytes(used!)} of ${formatBytes(total!)}, and has grown by ${formatBytes(bytesPerDay)} a day for ${daysText(days)}. Confidence is ${confidence}.`,
          ],
          command: "swarmopt capacity",
          names: [hostname],
        },
      ];
    });
}

function lossConcerns({ losses }: CapacityReport): Concern[] {
  const harmful = losses.filter(({ survives }) => survives === "no");
  if (harmful.length === 0) return [];
  return [
    {
      kind: "losses",
      severity: "notice",
      title: `Services would suffer from the loss of ${harmful.length > 1 ? "any one of " : ""}${nameList(harmful.map(({ place }) => place))}.`,
      evidence: harmful.slice(0, LOSSES_NAMED).flatMap((loss) => harmSentence(loss) ?? []),
      command: `swarmopt capacity --without ${shellWord(harmful[0]!.place)}`,
      names: [],
    },
  ];
}

export const outlookConcerns = (report: CapacityReport): Concern[] => [
  ...growthConcerns(report),
  ...lossConcerns(report),
];
