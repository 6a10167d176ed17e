/** The progress of what swarmopt is doing now, whichever manager or command began it. It is read from Swarm's store. */
import { hostname as ownHostname } from "node:os";
import { sum } from "../../base/collections.js";
import { nameList, plural } from "../../base/text.js";
import { formatBytes, formatDuration } from "../../base/units.js";
import { details as dataMoveDetails } from "../../control/actions/move-with-data/run.js";
import { moveDetails } from "../../control/actions/move/run.js";
import { describeAction, type Journal } from "../../control/actions/records.js";
import { progressOf } from "../../control/actions/slots.js";
import { hostnameOf } from "../../control/data/holdings.js";
import type { Entry } from "../../control/maintenance/record.js";
import { isAtWork } from "../../control/maintenance/status.js";
import type { WorkView } from "../../dashboard/api.js";
import { readHistory } from "../../store/history.js";
import { readStartedPlan } from "../../store/started-plan.js";
import type { Look } from "./look.js";
import type { Source } from "./source.js";

type Progress = Omit<WorkView, "since">;

const DATA_PHASES = {
  copying: "Copy the data while it runs",
  closing: "Stop it, and copy the rest",
  committed: "Start it on the target",
};

const MAINTENANCE_PHASES: Record<Entry["phase"], string> = {
  leaving: "Move its tasks away",
  drained: "Drained",
  command: "Run the command",
  reboot: "Wait for it to return",
  refill: "Refill it",
};

function stepsOf<Phase extends string>(phases: Record<Phase, string>, phase: Phase): Pick<WorkView, "steps" | "step"> {
  return { steps: Object.values(phases), step: Object.keys(phases).indexOf(phase) };
}

function moveProgress(journal: Journal, { state, attempts }: Look): Progress | undefined {
  const move = journal.kind === "move" ? moveDetails.safeParse(journal).data : undefined;
  if (!move) return undefined;
  const [from, to] = [hostnameOf(state, move.from), hostnameOf(state, move.to)];
  const progress = progressOf({ ...move, id: journal.id }, attempts.get(move.serviceId) ?? []);
  return {
    title: `Moving ${move.service} from ${from} to ${to}`,
    detail:
      move.method === "overlap"
        ? "The old task serves until the new one is healthy."
        : "The replica is down until the new task has started.",
    steps: ["Prepare the nodes", `Start a task on ${to}`, "Tidy up"],
    step: progress?.successor ? 2 : Number(progress !== undefined),
  };
}

function dataMoveProgress(journal: Journal): Progress | undefined {
  const move = journal.kind === "move-with-data" ? dataMoveDetails.safeParse(journal).data : undefined;
  if (!move) return undefined;
  const { services, from, to, carried, expectedDowntimeMs, phase } = move;
  return {
    title: `Moving ${nameList(services.map(({ service }) => service))} with its data from ${from.hostname} to ${to.hostname}`,
    detail: `It has ${formatBytes(sum(carried.map(({ bytes }) => bytes)))}, and should be down for about ${formatDuration(expectedDowntimeMs)}.`,
    ...stepsOf(DATA_PHASES, phase),
  };
}

function actionWork(look: Look): WorkView[] {
  const { journal, holder } = look.ledger;
  if (!journal || !holder) return [];
  const other = { title: `A ${describeAction(journal)} is under way`, steps: [], step: 0 };
  const { detail, ...progress }: Progress = moveProgress(journal, look) ?? dataMoveProgress(journal) ?? other;
  const by = `swarmopt ${holder.actor} runs it ${holder.hostname === ownHostname() ? "here" : `on ${holder.hostname}`}.`;
  return [{ ...progress, detail: detail ? `${detail} ${by}` : by, since: journal.startedAt }];
}

/** A plan whose process died stays "started" for ever, so it counts only if its holder began soon after it was made. */
function planWork({ store, settings }: Source, { ledger: { holder } }: Look): WorkView[] {
  const plan = holder && readStartedPlan(store);
  const at = plan && Date.parse(plan.createdAt);
  if (!plan || at === undefined || holder.since - at > settings.plan.maxAge) return [];
  const made = readHistory(store.database, { from: at }).moves.filter(({ planId }) => planId === plan.id);
  if (made.length >= plan.moves.length || made.some((move) => move.at < holder.since)) return [];
  const title = `Applying plan ${plan.id}: ${made.length} of ${plural(plan.moves.length, "move")} made`;
  return [{ title, since: holder.since, steps: plan.moves.map(({ service }) => service), step: made.length }];
}

function maintenanceWork({ maintenance, state, now }: Look): WorkView[] {
  const { runner, run, nodes } = maintenance;
  if (!isAtWork(maintenance, now)) return [];
  const done = run
    ? ` So far the command has run on ${run.done.length} of the swarm's ${plural(state.nodes.length, "node")}.`
    : "";
  const detail = `It is run by swarmopt maintain on ${runner!.hostname}.${done}`;
  const own = nodes.filter(({ owner }) => owner === runner!.token);
  if (own.length === 0)
    return [
      { title: "Maintenance is under way", detail, since: run?.startedAt ?? runner!.aliveAt, steps: [], step: 0 },
    ];
  return own.map(({ hostname, since, phase }) => ({
    title: `Maintaining ${hostname}`,
    detail,
    since,
    ...stepsOf(MAINTENANCE_PHASES, phase),
  }));
}

export function workOf(source: Source, look: Look): WorkView[] {
  return [...maintenanceWork(look), ...planWork(source, look), ...actionWork(look)];
}
