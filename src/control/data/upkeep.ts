import { setTimeout as sleep } from "node:timers/promises";
import { groupBy } from "../../base/collections.js";
import type { StoredService, Swarm, SwarmState } from "../../cluster/swarm.js";
import { JOB_LABEL, JOB_PREFIX } from "../../protocol/job.js";
import type { Context } from "../actions/action.js";
import { countdown, persist } from "../retry.js";
import { bringHome, needsBringingHome } from "./bring-home.js";
import { choresDue, doChores, nodesBehind, syncGuards } from "./guards.js";
import { isAbandoned, removeJobs, withJobs } from "./jobs.js";
import { type DataRecord, readDataRecord } from "./record.js";
import { hasReturnedNodes, resumeReturnedNodes } from "./returning.js";
import { homesOf, readStanding, type Standing, tendTies, tieWork } from "./ties.js";

/** Keeps the guards and ties as the record says, and tidies what an action has left, from Swarm's store alone. */

/** The services that mount kept data, or still have its tie. */
export function keptServices({ services }: SwarmState, record: DataRecord): SwarmState["services"] {
  return services.filter(
    ({ mode, keptOn, mounts }) => mode === "replicated" && (keptOn !== undefined || homesOf(mounts, record).length > 0),
  );
}

async function standingsOf(swarm: Swarm, state: SwarmState, record: DataRecord): Promise<Standing[]> {
  const tasksOf = groupBy(state.tasks, ({ serviceId }) => serviceId);
  const stored = await Promise.all(keptServices(state, record).map(({ id }) => swarm.service(id)));
  return stored
    .filter((each): each is StoredService => each !== undefined)
    .map((each) => ({ stored: each, tasks: tasksOf.get(each.id) ?? [], nodes: state.nodes, record }));
}

async function hasAbandonedJobs(swarm: Swarm, isAsked = false): Promise<boolean> {
  const programs = await swarm.records(JOB_PREFIX).catch(() => []);
  return programs.some(({ labels }) => JOB_LABEL in labels && isAbandoned(labels[JOB_LABEL]!, isAsked));
}

function nodesNeedWork(record: DataRecord, { nodes }: SwarmState, options?: { retry: boolean }): boolean {
  const behind = nodesBehind(record, nodes, options).filter(({ id }) => !record.chores.some(({ node }) => node === id));
  return behind.length + choresDue(record, nodes, options).length > 0;
}

export async function dataNeedsWork(swarm: Swarm, state: SwarmState): Promise<boolean> {
  if (!swarm.jobs) return false;
  const record = await readDataRecord(swarm);
  if (await hasReturnedNodes(swarm, state.nodes)) return true;
  if (nodesNeedWork(record, state) || (await hasAbandonedJobs(swarm))) return true;
  return (await standingsOf(swarm, state, record)).some((each) => needsBringingHome(each) || tieWork(each, false));
}

/** Takes a service that is astray all the way home, and gives a sentence if it did. */
export async function seeHome({ swarm, timeoutMs }: Context, serviceId: string): Promise<string | undefined> {
  for (const expired = countdown(timeoutMs); !expired();) {
    const homing = await persist(async () => {
      const standing = await readStanding(swarm, serviceId);
      return standing && bringHome(swarm, standing);
    });
    if (!homing || homing.state === "home") break;
    if (homing.state === "written" && homing.message !== undefined) return homing.message;
    if (homing.state === "waiting") await sleep(100);
  }
  return undefined;
}

export async function tendData(context: Context): Promise<string[]> {
  const { swarm, isAsked = false } = context;
  if (!swarm.jobs) return [];
  const done = await resumeReturnedNodes(swarm);
  if ((await hasAbandonedJobs(swarm, isAsked)) && (await removeJobs(swarm, (owner) => isAbandoned(owner, isAsked))))
    done.push("Removed the jobs of a swarmopt that was interrupted.");
  const record = await readDataRecord(swarm);
  const state = await swarm.read();
  const standings = await standingsOf(swarm, state, record);
  for (const { stored } of standings.filter(needsBringingHome))
    done.push(...[(await seeHome(context, stored.id)) ?? []].flat());
  const options = { retry: isAsked };
  if (record.image !== undefined && nodesNeedWork(record, state, options))
    await withJobs(context, record.image, async (jobs) => {
      done.push(...(await doChores(context, jobs, options)), ...(await syncGuards(context, jobs, options)));
    });
  const due = standings.filter((each) => tieWork(each, false)).map(({ stored }) => stored.id);
  return [...done, ...(await tendTies(context, due, false))];
}
