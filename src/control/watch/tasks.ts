import { constants } from "node:os";
import { groupBy } from "../../base/collections.js";
import { plural } from "../../base/text.js";
import { formatBytes, formatDuration, MINUTE, SECOND } from "../../base/units.js";
import type { WatchedService } from "../../cluster/activity.js";
import { isServing, type LiveTask } from "../../cluster/swarm.js";
import { GUARD_DEVICE, JOB_PREFIX } from "../../protocol/job.js";
import type { Event } from "../../store/events.js";
import type { OomKill } from "../../store/oom-kills.js";
import type { Failure, Look, Seen, SeenService } from "./seen.js";

/** Finds the tasks that ended against their owner's will, and the services where that keeps happening. */

/** A loop is this many failures of one replica within the window. */
const LOOP = { failures: 3, window: 10 * MINUTE };
/** It is over after this long without a failure, or three times the latest gap between two if that is longer. */
const LEAST_CALM = MINUTE;
/** A task that exits with 0 after longer than this may well have done its work. */
const SHORT_LIFE = 30 * SECOND;
const MOST_FAILURES = 500;
const MOST_ERROR = 300;

type End = Pick<Event, "topic" | "kind"> & { how: string };

function exitWords(code: number): string {
  const signal = Object.entries(constants.signals).find(([, number]) => number === code - 128)?.[0];
  return signal ? `was ended by ${signal} (exit code ${code})` : `exited with code ${code}`;
}

function endOf({ state, error = "" }: LiveTask, { mayEnd }: WatchedService): End | undefined {
  if (state === "complete")
    return mayEnd ? undefined : { topic: "crash", kind: "completed", how: "exited with code 0" };
  if (state !== "failed" && state !== "rejected") return undefined;
  if (error.includes(GUARD_DEVICE))
    return { topic: "guard", kind: "refused", how: "was kept from starting, since its data is not there" };
  if (error.includes("unhealthy container"))
    return { topic: "unhealthy", kind: "stopped", how: "failed its health check, and Swarm stopped it" };
  const code = /non-zero exit \((\d+)\)/.exec(error)?.[1];
  if (code !== undefined) return { topic: "crash", kind: "exited", how: exitWords(Number(code)) };
  const cause = error === "" ? "" : `: ${error.slice(0, MOST_ERROR).replace(/\.$/, "")}`;
  return state === "rejected"
    ? { topic: "crash", kind: "rejected", how: `was rejected${cause}` }
    : { topic: "crash", kind: "errored", how: `failed${cause}` };
}

function replicaOn(service: string, slot: number | undefined, nodeId: string | undefined, seen: Seen): string {
  const node = nodeId === undefined ? "" : ` on ${seen.nodes[nodeId]?.hostname ?? nodeId}`;
  return `${service}${slot ? `.${slot}` : ""}${node}`;
}

/** Notes a failure, and gives the event of the loop that it begins. One long past is no loop of today's. */
function noteFailure(service: SeenService, failure: Failure, latest: string, look: Look): Event[] {
  const recent = [...service.failures, failure].sort((a, b) => a.at - b.at);
  service.failures = recent.filter(({ at }) => at > recent.at(-1)!.at - LOOP.window).slice(-MOST_FAILURES);
  if (service.loop) service.loop.failures++;
  const ofSlot = service.failures.filter(({ slot }) => slot === failure.slot);
  if (service.loop || ofSlot.length < LOOP.failures || look.at - failure.at > LOOP.window) return [];
  const { name, failures } = service;
  service.loop = { since: failures[0]!.at, failures: failures.length };
  const span = formatDuration(Math.max(SECOND, failures.at(-1)!.at - failures[0]!.at));
  const message = `${name} failed ${failures.length} times in ${span}. The latest: ${latest}`;
  return [{ at: failure.at + 1, topic: "crash-loop", kind: "began", subject: name, message }];
}

function loopEnd(service: SeenService, { tasks = [], deploy }: WatchedService, { at }: Look): Event[] {
  const { name, loop, failures } = service;
  if (!loop) return [];
  const gaps = [...groupBy(failures, ({ slot }) => slot).values()].map(
    (own) => own.at(-1)!.at - (own.at(-2) ?? own[0]!).at,
  );
  const last = failures.at(-1)!.at;
  const wanted = tasks.filter(({ desiredState }) => desiredState === "running" || desiredState === "ready");
  const isWell =
    wanted.length > 0 && wanted.every(isServing) && at - last >= Math.max(LEAST_CALM, 3 * Math.max(...gaps));
  if (!isWell && deploy.replicas !== 0) return [];
  [service.loop, service.failures] = [undefined, []];
  const now = isWell ? `has run for ${formatDuration(at - last)} without a failure` : "has been scaled to 0";
  const message = `${name} ${now}, after ${plural(loop.failures, "failure")} in ${formatDuration(last - loop.since)}.`;
  return [{ at, topic: "crash-loop", kind: "ended", subject: name, message }];
}

/** Brings `seen` up to date, and gives the events. */
export function findTaskEnds(watched: WatchedService, seen: Seen, look: Look): Event[] {
  const { id, name, tasks } = watched;
  const service = seen.services[id]!;
  if (!tasks) return [];
  const [known, listed] = [new Set(service.ended), new Set(tasks.map((task) => task.id))];
  service.ended = service.ended.filter((taskId) => listed.has(taskId));
  const events: Event[] = [];
  for (const task of tasks.toSorted((a, b) => a.changedAt - b.changedAt)) {
    const end = known.has(task.id) ? undefined : endOf(task, watched);
    if (!end) continue;
    service.ended.push(task.id);
    const { how, ...what } = end;
    // The time is the worker's, whose clock may be ahead.
    const at = Math.min(task.changedAt, Date.now());
    const message = `${replicaOn(name, task.slot, task.nodeId, seen)} ${how}.`;
    events.push({ at, ...what, subject: name, message, taskId: task.id });
    if (what.topic === "guard" || (what.kind === "completed" && task.changedAt - task.createdAt > SHORT_LIFE)) continue;
    events.push(...noteFailure(service, { at, slot: String(task.slot || task.nodeId) }, message, look));
  }
  return [...events, ...loopEnd(service, watched, look)];
}

function causeWords({ cause, limit }: OomKill): string {
  const size = limit === undefined ? "" : ` of ${formatBytes(limit)}`;
  if (cause === "limit") return `it reached its memory limit${size}`;
  if (cause === "node") return "the node ran out of memory";
  return `it reached its memory limit${size}, or the node ran out of memory`;
}

/** Swarm reports the same end as exit code 137, before or after this. It is counted once. */
export function findOomKill(kill: OomKill, seen: Seen, look: Look): Event[] {
  const { at, service: subject, slot, nodeId, taskId, cause, ended } = kill;
  // An agent reports no labels, and a job's service is gone by now.
  if (subject.startsWith(JOB_PREFIX)) return [];
  const replica = replicaOn(subject, slot, nodeId, seen);
  const message = ended
    ? `${replica} was OOM-killed: ${causeWords(kill)}.`
    : `A process of ${replica} was OOM-killed, and the task lived on: ${causeWords(kill)}.`;
  const event = { at, topic: "oom", kind: cause, subject, message, taskId };
  const service = Object.values(seen.services).find(({ name }) => name === subject);
  if (!ended || !service || service.ended.includes(taskId)) return [event];
  service.ended.push(taskId);
  return [event, ...noteFailure(service, { at, slot: String(slot || nodeId) }, message, look)];
}
