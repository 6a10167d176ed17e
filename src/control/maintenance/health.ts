import { setTimeout as sleep } from "node:timers/promises";
import { groupBy } from "../../base/collections.js";
import { UserError } from "../../base/errors.js";
import { nameList, shellWord } from "../../base/text.js";
import { formatDuration, SECOND } from "../../base/units.js";
import { isServing, type LiveService, type SwarmState } from "../../cluster/swarm.js";
import { whyUnsteady } from "../actions/move/engine-blockers.js";
import { hasEnded, isWanted } from "../actions/slots.js";
import { countdown, persist } from "../retry.js";
import { repairIfNeeded } from "../round.js";
import { missingNodes, shortBlocker } from "./checks.js";
import { LOOK_INTERVAL, stopIfAsked, type Work } from "./work.js";

/** What must hold before one node follows another. A task counts as running only once its health check passes. */

/** The services that lack running tasks. Those that are meant to end are left out. */
export function shortServices({ nodes, services, tasks }: SwarmState): LiveService[] {
  const ready = new Set(nodes.filter(({ state }) => state === "ready").map(({ id }) => id));
  const tasksOf = groupBy(tasks, ({ serviceId }) => serviceId);
  return services.filter(({ id, mode, replicas = 0, restartCondition }) => {
    const own = tasksOf.get(id) ?? [];
    if (restartCondition === "none") return false;
    if (mode === "global")
      return own.some((task) => ready.has(task.nodeId ?? "") && isWanted(task) && !isServing(task));
    const latest = [...groupBy(own, ({ slot }) => slot).values()].map((slot) =>
      slot.reduce((a, b) => (a.createdAt > b.createdAt ? a : b)),
    );
    const finished = restartCondition === "on-failure" ? latest.filter(({ state }) => state === "complete") : [];
    const serving = own.filter((task) => isServing(task) && ready.has(task.nodeId ?? ""));
    return mode === "replicated" && serving.length + finished.length < replicas;
  });
}

/** `nodesBut` asks that every active node is up, but for those ids. Without it, nodes do not count. */
export type Expected = { counts: (service: LiveService) => boolean; nodesBut?: readonly string[] };

export function whyUnhealthy(state: SwarmState, { counts, nodesBut }: Expected): string | undefined {
  const missing = nodesBut && shortBlocker(missingNodes(state.nodes, nodesBut));
  if (missing) return `${missing.reason}. To go on, ${missing.remedy}.`;
  const unsteady = nodesBut && whyUnsteady(state);
  if (unsteady) return `No move can start: ${unsteady}.`;
  const short = shortServices(state).filter(counts);
  const isDeploying = ({ updateState }: LiveService): boolean =>
    updateState === "updating" || updateState === "rollback_started";
  const [first, ...rest] = short.length > 0 ? short : state.services.filter(isDeploying).filter(counts);
  if (!first) return undefined;
  const names = nameList([first, ...rest].map(({ name }) => name));
  return `${short.length > 0 ? "Short of running tasks" : "Being updated"}: ${names}. See \`docker service ps --no-trunc ${shellWord(first.name)}\`.`;
}

/** Waits until `fault` has given nothing on two looks in a row, since Swarm takes a moment to create a task. */
async function awaitNoFault(
  { controller, say }: Work,
  what: string,
  fault: (state: SwarmState) => string | undefined,
): Promise<void> {
  const { swarm, settings } = controller;
  const expired = countdown(settings.move.timeout);
  let [isSlow, repairIsDue] = [countdown(10 * SECOND), countdown(5 * SECOND)];
  for (let good = 0; ; await sleep(LOOK_INTERVAL)) {
    await stopIfAsked(controller);
    const found = fault(await persist(() => swarm.read()));
    good = found === undefined ? good + 1 : 0;
    if (good === 2) return;
    if (found === undefined) continue;
    if (expired()) throw new UserError(`Waited ${formatDuration(settings.move.timeout)} for ${what}. ${found}`);
    if (isSlow()) {
      say(`Waiting for ${what}. ${found}`);
      isSlow = (): boolean => false;
    }
    // Swarm stops trying to place a waiting task after some writes, and this renews it.
    if (repairIsDue()) {
      (await persist(() => repairIfNeeded(controller))).forEach(say);
      repairIsDue = countdown(5 * SECOND);
    }
  }
}

export function awaitHealth(work: Work, expected: Expected): Promise<void> {
  return awaitNoFault(work, "the swarm to be healthy", (state) => whyUnhealthy(state, expected));
}

/** The jobs that Swarm would run again if the node were switched off: its own, or any if it is the leader. */
export function runningJobs({ nodes, services, tasks }: SwarmState, nodeId: string): string[] {
  const isLeader = nodes.some(({ id, manager }) => id === nodeId && manager?.leader);
  const ready = new Set(nodes.filter(({ state }) => state === "ready").map(({ id }) => id));
  const running = tasks.filter(
    (task) =>
      task.desiredState === "complete" &&
      !hasEnded(task) &&
      ready.has(task.nodeId ?? "") &&
      (isLeader || task.nodeId === nodeId),
  );
  return services.filter(({ id }) => running.some(({ serviceId }) => serviceId === id)).map(({ name }) => name);
}

export function awaitJobs(work: Work, nodeId: string): Promise<void> {
  return awaitNoFault(work, "jobs to end", (state) => {
    const jobs = runningJobs(state, nodeId);
    return jobs.length > 0
      ? `A reboot would make Swarm run ${nameList(jobs)} again. Let that end, or remove it.`
      : undefined;
  });
}
