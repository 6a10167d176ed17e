import { UserError } from "../../base/errors.js";
import { printable, shellWord, suggestion } from "../../base/text.js";
import { MINUTE, SECOND } from "../../base/units.js";
import { digest, isJob, markOf, ownerSpec, type ServiceSpec } from "../../cluster/specs.js";
import { isServing, type StoredService, type Swarm, SwarmError } from "../../cluster/swarm.js";
import { tieOf, withTieOf } from "../../cluster/tie.js";
import { olderManager } from "./engine-blockers.js";
import type { Lease } from "./lease.js";
import { until } from "../retry.js";
import { previousDeploy } from "./previous-spec.js";
import { atRollbackPace, delaysOf, isRollingBack } from "./rollback-pace.js";
import { isOneShot } from "./route.js";
import { Writer } from "./writer.js";

export type RollbackOptions = { timeoutMs?: number; signal?: AbortSignal };

/** A rollback whose delays add up to more is not waited for. */
const LONGEST_DELAYS = MINUTE;
/** How long the updater may take to show that it has work. */
const START = 5 * SECOND;

async function serviceToRollBack(swarm: Swarm, serviceName: string): Promise<StoredService> {
  const state = await swarm.read();
  const live = state.services.find((each) => each.name === serviceName || each.id === serviceName);
  const service = live && (await swarm.service(live.id));
  const name = printable(serviceName);
  if (!service) {
    const names = state.services.map((each) => each.name);
    throw new UserError(`No service is named ${name}.${suggestion(serviceName, names) || " See `docker service ls`."}`);
  }
  if (isJob(service.spec) || isOneShot(live))
    throw new UserError(
      `${name} runs once, and a rollback would run it again. If you mean that, use \`docker service rollback ${shellWord(name)}\`.`,
    );
  if (live.marked === "spec") throw new UserError(`A move of ${name} was interrupted. Run \`swarmopt recover\` first.`);
  const older = olderManager(state);
  if (older) throw new UserError(printable(`Did not roll ${name} back: ${older.reason} (${older.remedy}).`));
  return service;
}

/** Whether Swarm's own previous spec is the one to return to, just as it stands. */
function isSwarmsOwn({ spec, previousSpec }: StoredService, wanted: ServiceSpec): boolean {
  return !tieOf(spec) && wanted.TaskTemplate.Placement !== undefined && digest(previousSpec) === digest(wanted);
}

/** Gives the spec that it wrote, if it wrote one. */
async function start(swarm: Swarm, service: StoredService, previous: ServiceSpec): Promise<ServiceSpec | void> {
  if (isSwarmsOwn(service, previous)) return swarm.rollBackService(service);
  // Without a Placement, a task that has been moved would crash a manager older than 29.7.
  const placed = { ...previous, TaskTemplate: { Placement: {}, ...previous.TaskTemplate } };
  const spec = atRollbackPace(withTieOf(service.spec, placed), await swarm.tasks("service", service.id));
  await swarm.updateService(service, spec);
  return spec;
}

/** Waits for the tasks to be replaced, and then gives the service its own update settings back. */
async function finish(swarm: Swarm, writer: Writer, id: string, waitMs: number, signal?: AbortSignal): Promise<void> {
  await until(async () => (await swarm.service(id))?.updateState !== undefined, START);
  await until(async () => {
    const service = await swarm.service(id);
    return !service || signal?.aborted || service.updateState === "paused" || !(await isRollingBack(swarm, service));
  }, waitMs);
  if (await writer.restore(id)) await writer.scrub(id, { rolledOut: true });
}

/**
 * Starts a service's return to the deploy before its current one, as that deploy's `rollback_config` says. As with
 * `docker service rollback`, a second call goes forward again.
 */
export async function rollback(
  swarm: Swarm,
  lease: Lease,
  serviceName: string,
  { timeoutMs = MINUTE, signal }: RollbackOptions = {},
): Promise<{ message: string }> {
  const service = await serviceToRollBack(swarm, serviceName);
  const name = printable(serviceName);
  const previous = await previousDeploy(swarm, service);
  if (!previous) throw new UserError(`${name} has no earlier deploy to return to. Deploy the version that you want.`);
  await lease.renew();
  const written = await start(swarm, service, previous).catch((error: unknown) => {
    if (SwarmError.is(error, "conflict")) throw new UserError(`${name} changed just now. Check it, then try again.`);
    throw error;
  });
  const returning = `${name} is returning to its previous deploy. Follow it with \`docker service ps ${name}\`.`;
  if (!written || !markOf(written)) return { message: returning };

  const delays = delaysOf(ownerSpec(written), (await swarm.tasks("service", service.id)).filter(isServing).length);
  await finish(swarm, new Writer(swarm, lease), service.id, delays > LONGEST_DELAYS ? 0 : delays + timeoutMs, signal);
  const now = await swarm.service(service.id);
  if (!markOf(now?.spec)) return { message: `${name} has returned to its previous deploy.` };
  if (now?.updateState === "paused")
    throw new UserError(
      `The rollback of ${name} has paused, because a task failed; see \`docker service ps ${name}\`. Its rollback_config stands in for its update_config until you deploy it again.`,
    );
  return {
    message: `${returning} Meanwhile its rollback_config stands in for its update_config; afterwards the daemon or \`swarmopt recover\` puts that back.`,
  };
}
