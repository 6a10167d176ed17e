import { groupBy } from "../../../base/collections.js";
import { plural, shellWord } from "../../../base/text.js";
import { DAY, formatDuration, HOUR, MINUTE } from "../../../base/units.js";
import { isServing, type LiveService } from "../../../cluster/swarm.js";
import { worstRisks } from "../../../control/data/risks.js";
import type { Timeline } from "../../../control/timeline.js";
import { readSeen } from "../../../control/watch/recorder.js";
import type { Concern } from "../../../dashboard/api.js";
import type { Look } from "../look.js";
import { alertWords, cureOf, type Finder } from "./concern.js";

const FAILURES = new Set(["crash", "oom", "unhealthy", "guard"]);
/** A replica that has been starting for less than this is no news. */
const START_UP = MINUTE;

const running = ({ attempts }: Look, { id }: LiveService): number => attempts.get(id)?.filter(isServing).length ?? 0;

/** Its latest failure and its latest deploy, if they are recent enough to be a cause. */
function causesOf({ swarm }: Timeline, name: string, now: number): string[] {
  const own = swarm.filter(({ subject }) => subject === name);
  const failure = own.findLast(({ topic, at, until = at }) => FAILURES.has(topic) && now - until < HOUR);
  const deploy = own.findLast(({ topic, at }) => topic === "deploy" && now - at < DAY);
  return [failure, deploy].flatMap((event) =>
    event ? `${formatDuration(Math.max(1000, now - event.at))} ago, ${event.message}` : [],
  );
}

export const crashLoops: Finder = ({ source, look, timeline }) => {
  const seen = readSeen(source.store).services;
  return look.state.services.flatMap((service): Concern[] => {
    const { id, name, replicas } = service;
    const loop = seen[id]?.loop;
    if (!loop) return [];
    const count =
      replicas === undefined ? "" : `, and runs ${running(look, service)} of ${plural(replicas, "replica")} now`;
    return [
      {
        kind: "crash loops",
        severity: "critical",
        ...alertWords({ topic: "crash-loop", kind: "began", subject: name }),
        evidence: [
          `It has failed ${plural(loop.failures, "time")} in ${formatDuration(look.now - loop.since)}${count}.`,
          ...causesOf(timeline, name, look.now),
        ],
        names: [name],
        since: loop.since,
      },
    ];
  });
};

export const shortServices: Finder = ({ source, look, timeline }) => {
  const { state, attempts, ledger, now } = look;
  const seen = readSeen(source.store).services;
  return state.services.flatMap((service): Concern[] => {
    const { id, name, replicas = 0, restartCondition } = service;
    const [count, tasks = []] = [running(look, service), attempts.get(id)];
    // One that Swarm does not always restart may have done its work.
    const mayEnd = restartCondition !== undefined && tasks.some((task) => task.state === "complete");
    const isMoving = ledger.holder !== undefined && ledger.journal?.service === name;
    if (count >= replicas || mayEnd || isMoving || seen[id]?.loop) return [];
    const waiting = tasks.filter((task) => ["running", "ready"].includes(task.desiredState) && !isServing(task));
    // Only the scheduler's errors are shown: a runtime's can quote the service's environment.
    const refusals = new Set(waiting.flatMap((task) => (task.state === "pending" && task.error) || []));
    const isStarting =
      refusals.size === 0 && waiting.length > 0 && waiting.every((task) => now - task.createdAt < START_UP);
    if (isStarting && count > 0) return [];
    return [
      {
        kind: "services that lack replicas",
        severity: count === 0 && !isStarting ? "critical" : "warning",
        title: count > 0 ? `${name} is short of replicas.` : `${name} is down${isStarting ? ", and starting" : ""}.`,
        evidence: [
          `It runs ${count} of ${plural(replicas, "replica")} now.`,
          ...[...refusals].map((reason) => `Swarm cannot place a task: ${reason}.`),
          ...causesOf(timeline, name, now),
        ],
        command:
          refusals.size > 0 ? `swarmopt explain ${shellWord(name)}` : `docker service ps --no-trunc ${shellWord(name)}`,
        names: [name],
      },
    ];
  });
};

export const pausedDeploys: Finder = ({ look, timeline }) =>
  look.state.services
    .filter(({ updateState, marked }) => updateState?.endsWith("paused") && !marked)
    .map(({ name }) => ({
      kind: "paused deploys",
      severity: "warning",
      title: `A deploy of ${name} has paused half way.`,
      evidence: ["Swarm stopped it because a new task failed.", ...causesOf(timeline, name, look.now)],
      command: `docker service ps --no-trunc ${shellWord(name)}`,
      names: [name],
    }));

export const oomKills: Finder = ({ look: { placement, now }, timeline }) => {
  const kills = timeline.swarm.filter(
    ({ topic, subject = "", at, until = at }) =>
      topic === "oom" && now - until < DAY && placement.services.has(subject),
  );
  return [...groupBy(kills.reverse(), ({ subject }) => subject!)].map(([name, own]) => {
    const latest = own[0]!;
    const age = Math.max(1000, now - (latest.until ?? latest.at));
    const count = own.reduce((total, kill) => total + (kill.count ?? 1), 0);
    return {
      kind: "services that were OOM-killed",
      severity: age < HOUR ? "warning" : "notice",
      title: `${name} was OOM-killed ${formatDuration(age)} ago.`,
      evidence: [latest.message, `That makes ${plural(count, "kill")} in the last 24 h.`],
      command: alertWords(latest).command,
      names: [name],
    };
  });
};

export const missedGoals: Finder = ({ look: { limits } }) =>
  limits.responses
    .filter(({ goal }) => goal?.isMissed)
    .map(({ service, goal, mean, p95, perSecond }) => ({
      kind: "missed latency goals",
      severity: "warning",
      title: `${service} is slow: it ${goal!.verdict}.`,
      evidence: [
        `Over ${limits.basis} its mean was ${Math.round(mean)} ms and its p95 ${Math.round(p95)} ms, at ${perSecond.toFixed(1)} requests a second.`,
      ],
      command: "swarmopt traces --since 5m",
      names: [service],
    }));

export const dataRisks: Finder = ({ look }) =>
  worstRisks(look.inventory).map(({ service, reason, remedy, losing }) => ({
    kind: "services whose data is at risk",
    severity: "warning",
    title: losing
      ? `A deploy or a restart could part ${service} from its data.`
      : `${service} is held up by where its data is.`,
    evidence: [`It ${reason}.`],
    ...cureOf(remedy, `swarmopt data list ${shellWord(service)}`),
    names: [service],
  }));

export const failedLimits: Finder = ({ look: { limits } }) => {
  const failed = limits.limits.filter(({ state }) => state === "failed");
  return [...groupBy(failed, ({ service }) => service)].map(([service, rows]) => ({
    kind: "services whose limits are not in force",
    severity: "warning",
    title: `A limit of ${service} is not in force.`,
    evidence: rows.slice(0, 3).map(({ limit, node, reason }) => `${limit} on ${node}: ${reason}`),
    command: "swarmopt limits",
    names: [service],
  }));
};

export const failedProtections: Finder = ({ look: { limits } }) =>
  limits.protections
    .filter(({ state }) => state === "failed")
    .map(({ service, reason }) => ({
      kind: "services that are not protected",
      severity: "warning",
      title: `${service} is not protected from its neighbours.`,
      evidence: [reason],
      command: "swarmopt limits",
      names: [service],
    }));
