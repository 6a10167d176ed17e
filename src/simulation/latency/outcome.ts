import { mean, sum } from "../../base/collections.js";
import type { Served } from "./clients.js";
import type { Played } from "./play.js";

/** A tenth less batch work costs as much as 0.5% more requests that miss their goal. */
const BATCH_WEIGHT = 0.05;
/** A request at 1.15 times its goal counts as a quarter good. A hard step would give training no slope. */
const SOFTNESS = 8;

/** The times of the judged requests. One that is still open counts once it is late, with its age. */
export function responseTimes({ application, requests }: Served, now: number): number[] {
  const times: number[] = [];
  for (const { sentAt, time, isJudged } of requests)
    if (isJudged && (time !== undefined || now - sentAt > application.goal)) times.push(time ?? now - sentAt);
  return times;
}

/** The share of the judged requests that met their goal, as a mean over the applications. */
export function withinGoal(intervals: readonly Played[], isGood = (part: number): number => Number(part <= 1)): number {
  const [{ scene, clock }] = intervals as [Played];
  const shares = scene.applications.flatMap(({ goal }, index) => {
    const times = intervals.flatMap(({ clients }) => responseTimes(clients[index]!, clock.now));
    return times.length > 0 ? mean(times.map((time) => isGood(time / goal))) : [];
  });
  return shares.length > 0 ? mean(shares) : 1;
}

/** What each batch job got done, in bytes or milliseconds, and then all floods together. */
export function batchWork({ scene, hosts, clients }: Played): number[] {
  const tasks = hosts.flatMap((host) => host.tasks);
  const jobs = scene.batch.map((job) =>
    sum(
      tasks.map(({ service, counters }) => (service === job ? counters[job.diskBytes > 0 ? "bytes" : "running"] : 0)),
    ),
  );
  const floods = clients.filter(({ application }) => application.flood).map(({ floodWork }) => floodWork);
  return floods.length > 0 ? [...jobs, sum(floods)] : jobs;
}

/** Only differences between runs of one scene mean anything. */
export function reward(played: Played): number {
  const good = withinGoal([played], (part) => 1 / (1 + part ** SOFTNESS));
  return good + BATCH_WEIGHT * mean(batchWork(played).map((work) => Math.log1p(work)));
}
