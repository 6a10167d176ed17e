import { isDeepStrictEqual } from "node:util";
import {
  DEFAULT_UPDATE,
  digest,
  markOf,
  ownerSpec,
  type ServiceSpec,
  type UpdateConfig,
  withMark,
} from "../../../cluster/specs.js";
import { isServing, type LiveTask, type StoredService, type Swarm } from "../../../cluster/swarm.js";
import { tieOf } from "../../../cluster/tie.js";
import { newId } from "../ids.js";
import { isWanted } from "../slots.js";

/**
 * Swarm goes by `RollbackConfig` only when it returns to the previous spec that it kept itself. For any other, those
 * settings stand in for the `UpdateConfig` until the tasks have been replaced.
 */

/**
 * What Swarm makes of the settings. It takes a missing number for 0, which for `Parallelism` means all at once. A `Delay`
 * of 0 stays out: the engine would not give it back, and that would pass for a user's change.
 */
function effective({ Delay, ...config }: UpdateConfig = DEFAULT_UPDATE): UpdateConfig {
  const Monitor = Number(config.Monitor) || 5e9;
  return { ...DEFAULT_UPDATE, Parallelism: 0, ...config, Monitor, ...(Delay ? { Delay } : {}) };
}

function paceOf(spec: ServiceSpec): UpdateConfig {
  const pace = effective(spec.RollbackConfig);
  // Swarm never rolls a rollback back.
  if (pace.FailureAction === "rollback") pace.FailureAction = "pause";
  // Two tasks on the node with the data would both write to it.
  return tieOf(spec) ? { ...pace, Order: "stop-first" } : pace;
}

/** `spec`, in a form that Swarm rolls out as it would a rollback. `tasks` are those that the service has now. */
export function atRollbackPace(spec: ServiceSpec, tasks: readonly LiveTask[]): ServiceSpec {
  const pace = paceOf(spec);
  if (isDeepStrictEqual(pace, effective(spec.UpdateConfig))) return spec;
  const id = newId();
  const after = tasks.reduce((newest, task) => Math.max(newest, task.createdAt), 0);
  return withMark(
    spec,
    { Placement: spec.TaskTemplate.Placement, UpdateConfig: pace },
    { move: id, tag: id, rollback: { after } },
  );
}

/** In milliseconds: the delays between the batches of a rollback. */
export function delaysOf(spec: ServiceSpec, replicas: number): number {
  const { Parallelism, Delay = 0 } = paceOf(spec);
  return ((Math.ceil(replicas / (Number(Parallelism) || replicas || 1)) - 1) * Number(Delay)) / 1e6;
}

/** Whether a user has changed the service on top of the rollback's spec. */
function isUpdatedSince({ spec, previousSpec }: StoredService): boolean {
  if (!previousSpec || markOf(previousSpec)?.move !== markOf(spec)?.move) return false;
  return digest(ownerSpec(previousSpec)) !== digest(ownerSpec(spec));
}

/** Whether a rollback still needs its settings. One that has paused does, since any write would set it going again. */
export async function isRollingBack(swarm: Swarm, service: StoredService): Promise<boolean> {
  const { id, spec, updateState } = service;
  const rollback = markOf(spec)?.rollback;
  if (!rollback || isUpdatedSince(service)) return false;
  if (updateState !== "updating") return updateState === "paused";
  // Swarm says `completed` only after two more delays.
  const wanted = (await swarm.tasks("service", id)).filter(isWanted);
  return !wanted.every((task) => isServing(task) && task.createdAt > rollback.after);
}
