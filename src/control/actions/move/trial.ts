import { markOf, type ServiceSpec } from "../../../cluster/specs.js";
import type { LiveTask, StoredService, Swarm } from "../../../cluster/swarm.js";
import { isAtLeast } from "../engine-versions.js";
import { trialTag } from "./overrides.js";
import { until } from "../../retry.js";
import type { MoveRun, Setback } from "./run.js";
import { isWanted, rivalsOf } from "../slots.js";

/**
 * A move counts on Swarm to leave a task alone when only the placement changes. It does not if the task differs from
 * the spec in a way that the API hides: in its registry credentials, or in how an older engine stored it. Only a write
 * shows that, so a move first makes one under which no task can start or stop.
 */

/** In milliseconds. The updater creates its tasks as soon as the write is committed. */
const WAIT = 500;

/** Whether this engine stores the spec otherwise than an older one did, so that any write could outdate every task. */
export function mayBeStoredDifferently({ TaskTemplate, Networks }: ServiceSpec, engineVersion: string): boolean {
  const { Healthcheck, Mounts } = TaskTemplate.ContainerSpec ?? {};
  const changes = {
    25: Healthcheck ?? Networks?.length,
    27: Mounts?.some((mount) => "TmpfsOptions" in mount),
    // From here on, the API no longer shows where the networks are stored.
    29: TaskTemplate.Networks?.length,
  };
  return Object.entries(changes).some(([release, applies]) => applies && isAtLeast(engineVersion, release));
}

/** Credentials change only with an update. */
export function mayHaveNewCredentials({ previousSpec, updateState }: StoredService): boolean {
  return previousSpec !== undefined || updateState !== undefined;
}

/** Waits to see whether Swarm tries to replace a task under the trial's spec. */
export async function judgeTrial({ swarm, lease, journal }: MoveRun): Promise<Setback | undefined> {
  let replacement: LiveTask | undefined;
  await until(async () => {
    // A write of our own makes the wait as much longer as the manager is slow.
    await lease.renew();
    [replacement] = rivalsOf(trialTag(journal.id), await swarm.tasks("service", journal.serviceId));
    return replacement !== undefined;
  }, WAIT);
  return replacement && { kind: "outdated", at: replacement.createdAt };
}

/** Whether the spec is a trial that has shown outdated tasks, which writing the owner's spec back might all restart. */
export async function needsExactUndo(swarm: Swarm, { id, spec }: StoredService): Promise<boolean> {
  const mark = markOf(spec);
  if (!mark?.undoByRollback) return false;
  return (await swarm.tasks("service", id)).some((task) => task.tag === mark.tag && isWanted(task));
}
