import { z } from "zod";
import { UserError } from "../../../base/errors.js";
import { printable, shellWord, suggestion } from "../../../base/text.js";
import { MINUTE, SECOND } from "../../../base/units.js";
import type { CurableBlocker } from "../../../cluster/blocker.js";
import { digest, isJob, markOf, ownerSpec, type ServiceSpec } from "../../../cluster/specs.js";
import {
  isServing,
  type LiveService,
  type StoredService,
  type Swarm,
  SwarmError,
  type SwarmState,
} from "../../../cluster/swarm.js";
import { tieOf, withTieOf } from "../../../cluster/tie.js";
import { until } from "../../retry.js";
import type { ActionKind, ActionOutcome, Run, Step } from "../action.js";
import { olderManager } from "../move/engine-blockers.js";
import { isOneShot } from "../move/route.js";
import { previousDeploy } from "../previous-spec.js";
import { atRollbackPace, delaysOf, isRollingBack } from "./pace.js";

/** A rollback whose delays add up to more is not waited for. */
const LONGEST_DELAYS = MINUTE;
/** How long the updater may take to show that it has work. */
const START = 5 * SECOND;

/** `before` is the digest of the owner's spec that the rollback leaves. */
const details = z.object({ service: z.string(), serviceId: z.string(), before: z.string() });
type Details = z.infer<typeof details>;
/** `paced` is the spec that was written, if its `rollback_config` stands in for its `update_config`. */
type Notes = { isStarted?: boolean; paced?: ServiceSpec };
type RollbackRun = Run<Details> & Notes;

function obstacle(state: SwarmState, live: LiveService, { spec }: StoredService): CurableBlocker | undefined {
  const { name } = live;
  if (isJob(spec) || isOneShot(live))
    return {
      code: "one-shot",
      reason: `${name} runs once, and a rollback would run it again`,
      remedy: `If you mean that, use \`docker service rollback ${shellWord(name)}\``,
    };
  if (live.marked === "spec")
    return { code: "interrupted", reason: `A move of ${name} was interrupted`, remedy: "Run `swarmopt recover` first" };
  const older = olderManager(state);
  return (
    older && { ...older, reason: `Did not roll ${name} back: ${older.reason}`, remedy: `To go on, ${older.remedy}` }
  );
}

function refuse(blocker: CurableBlocker): { refusal: ActionOutcome } {
  const message = printable(`${blocker.reason}. ${blocker.remedy.replace(/(?<![?.])$/, ".")}`);
  return { refusal: { ok: false, message, blockers: [blocker] } };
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

/** Never part of recovery, since a second rollback goes forward again. */
function startStep(service: StoredService, previous: ServiceSpec): Step<RollbackRun> {
  return {
    name: "start",
    async perform(run) {
      await run.lease.renew();
      const written = await start(run.swarm, service, previous).catch((error: unknown) => {
        if (!SwarmError.is(error, "conflict")) throw error;
        throw new UserError(printable(`${run.journal.service} changed just now. Check it, then try again.`));
      });
      run.isStarted = true;
      if (written && markOf(written)) run.paced = written;
      return true;
    },
  };
}

async function awaitReplaced({
  swarm,
  journal: { serviceId },
  paced,
  timeoutMs,
  signal,
}: RollbackRun): Promise<boolean> {
  if (!paced) return false;
  const delays = delaysOf(ownerSpec(paced), (await swarm.tasks("service", serviceId)).filter(isServing).length);
  await until(async () => (await swarm.service(serviceId))?.updateState !== undefined, START);
  await until(
    async () => {
      const service = await swarm.service(serviceId);
      return !service || signal?.aborted || service.updateState === "paused" || !(await isRollingBack(swarm, service));
    },
    delays > LONGEST_DELAYS ? 0 : delays + timeoutMs,
  );
  return true;
}

/** Gives the service its own update settings back, unless its tasks are still being replaced. */
const restore: Step<RollbackRun> = {
  name: "restore",
  async perform({ writer, journal: { serviceId } }) {
    if (!(await writer.restore(serviceId))) return false;
    await writer.scrub(serviceId, { rolledOut: true });
    return true;
  },
};

function verdict({ journal, isStarted, paced, failure }: RollbackRun, now: StoredService | undefined): ActionOutcome {
  const { service: name } = journal;
  if (!now) return { ok: false, message: `${name} was removed during its rollback.` };
  if (!isStarted && (failure !== undefined || digest(ownerSpec(now.spec)) === journal.before))
    return { ok: false, message: failure ?? `The rollback of ${name} was interrupted before it changed anything.` };
  const returning = `${name} is returning to its previous deploy. Follow it with \`docker service ps ${name}\`.`;
  if (!markOf(now.spec))
    return { ok: true, message: paced ? `${name} has returned to its previous deploy.` : returning };
  if (now.updateState === "paused")
    return {
      ok: false,
      message: `The rollback of ${name} has paused, because a task failed; see \`docker service ps ${name}\`. Its rollback_config stands in for its update_config until you deploy it again.`,
    };
  return {
    ok: true,
    message: `${returning} Meanwhile its rollback_config stands in for its update_config; afterwards the daemon or \`swarmopt recover\` puts that back.`,
  };
}

/** Returns a service to the deploy before its current one, as that deploy's `rollback_config` says. */
export const rollback: ActionKind<{ service: string }, Details, ActionOutcome, Notes> = {
  name: "rollback",
  version: 1,
  details,
  pointOfNoReturn: "start",
  recovery: [restore],

  async check({ swarm }, { service: name }) {
    const state = await swarm.read();
    const live = state.services.find((each) => each.name === name || each.id === name);
    const stored = live && (await swarm.service(live.id));
    if (!stored) {
      const names = state.services.map((each) => each.name);
      const remedy = suggestion(name, names).trim() || "See `docker service ls`";
      return refuse({ code: "stale", reason: `No service is named ${name}`, remedy });
    }
    const blocker = obstacle(state, live, stored);
    if (blocker) return refuse(blocker);
    const previous = await previousDeploy(swarm, stored);
    if (!previous) {
      const reason = `${live.name} has no earlier deploy to return to`;
      return refuse({ code: "other", reason, remedy: "Deploy the version that you want" });
    }
    return {
      details: { service: live.name, serviceId: stored.id, before: digest(ownerSpec(stored.spec)) },
      steps: [startStep(stored, previous), { name: "await", perform: awaitReplaced }, restore],
    };
  },

  async conclude(run) {
    const { ok, message } = verdict(run, await run.swarm.service(run.journal.serviceId));
    return { ok, message: printable(message) };
  },
};
