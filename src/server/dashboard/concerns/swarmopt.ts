/** What `doctor` finds, and what swarmopt itself has failed at or proposes. */
import { plural } from "../../../base/text.js";
import { formatDuration, HOUR } from "../../../base/units.js";
import type { Finding } from "../../../control/doctor/finding.js";
import { checkSwarmNow } from "../../../control/doctor/swarm-checks.js";
import { type Health, headlineOf } from "../../../control/health.js";
import { findingsOf } from "../../../control/maintenance/status.js";
import type { Concern } from "../../../dashboard/api.js";
import { isActing } from "../look.js";
import { planOf } from "../plan.js";
import { alertWords, cureOf, type Finder } from "./concern.js";

/** Checks whose findings have a finder of their own, with more evidence. */
const TOLD_ELSEWHERE = new Set(["nodes"]);
/** Checks that find something amiss now, even where `doctor` only warns. */
const PRESSING = new Set(["agents", "pause", "maintenance"]);
const HEADLINES: Record<string, string> = {
  agents: "Not every node is measured.",
  leftovers: "An action has not been finished.",
  pause: "swarmopt is paused.",
  safety: "swarmopt has stopped moving replicas.",
};

export function daemonFaults(health: Health): Concern[] {
  const grave = new Set(health.processFaults().map(({ part }) => part)).add("swarm");
  return health.faults().map((fault) => ({
    kind: "faults of the daemon",
    severity: grave.has(fault.part) ? "critical" : "warning",
    title: `${headlineOf(fault)}.`,
    evidence: [fault.reason],
    command: "swarmopt doctor",
    names: [],
    since: fault.since,
  }));
}

function concernOf({ check, status, message, fix = "" }: Finding): Concern {
  const isPressing = status === "fail" || PRESSING.has(check);
  const headline = HEADLINES[check];
  return {
    kind: `findings of the ${check} check`,
    severity: status === "fail" && check === "quorum" ? "critical" : isPressing ? "warning" : "notice",
    title: headline ?? message,
    evidence: headline ? [message] : [],
    ...cureOf(fix, "swarmopt doctor"),
    names: [],
  };
}

export const doctorFindings: Finder = ({ source: { store, settings }, look }) =>
  [
    ...checkSwarmNow({ observation: look, facts: store.nodeFacts(), settings }),
    ...findingsOf(look.maintenance, look.state, look.now),
  ]
    .filter(({ check, status }) => status !== "ok" && !TOLD_ELSEWHERE.has(check))
    .filter(({ check }) => check !== "leftovers" || !isActing(look))
    .map(concernOf);

/** The latest failure of each kind of action on each subject, unless the same has worked since. */
export const failedActions: Finder = ({ look: { now }, timeline: { moves, actions } }) => {
  const all = [
    ...moves.map(({ at, service, ok, message }) => ({ at, topic: "move", subject: service, ok, message })),
    ...actions.map(({ at, topic, subject, kind, message }) => ({ at, topic, subject, ok: kind !== "failed", message })),
  ];
  const recent = all.filter(({ at }) => now - at < HOUR).sort((a, b) => a.at - b.at);
  return [...new Map(recent.map((each) => [`${each.topic} ${each.subject}`, each])).values()]
    .filter(({ ok }) => !ok)
    .map(({ at, topic, subject, message }) => ({
      kind: "failed actions",
      severity: "warning",
      ...alertWords({ topic, kind: "failed", subject }),
      evidence: [message],
      names: subject === undefined ? [] : [subject],
      since: at,
    }));
};

export const waitingPlan: Finder = ({ source, look: { now } }) => {
  const plan = planOf(source, now);
  if (!plan?.command || plan.held) return [];
  return [
    {
      kind: "plans",
      severity: "notice",
      title: `Plan ${plan.id} is waiting, with ${plural(plan.moves.length, "move")}.`,
      evidence: [
        plan.headline,
        `It was made ${formatDuration(Math.max(1000, now - plan.at))} ago${plan.basis ? `, from ${plan.basis}` : ""}.`,
      ],
      command: plan.command,
      names: [],
    },
  ];
};
