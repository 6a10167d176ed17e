import { markOf, overridden, type Override } from "../../../cluster/specs.js";
import { persist } from "../../retry.js";
import type { Step } from "../action.js";
import { isInForce } from "../pause.js";
import { pauseRegister } from "../records.js";
import { isMarked, whyStillMarked } from "../writer.js";
import { bringBack, withdraw } from "./give-up.js";
import type { MoveRun, Setback } from "./run.js";
import { judgeTrial } from "./trial.js";
import { awaitReplacement, awaitStopped, isRedeployed } from "./watch.js";

export type MoveStep = Step<MoveRun>;

/** What may have changed since the move was cleared. An election can keep it waiting for half a minute. */
async function lastObjection({ swarm, journal, signal }: MoveRun): Promise<Setback | undefined> {
  // `pause` writes and then reads the journal, and we do the reverse, so at least one of us sees the other.
  if (isInForce((await pauseRegister.read(swarm)).value.pause, Date.now())) return { kind: "paused" };
  // A new leader knows no node until it has reported again, and would place the replacement anywhere.
  if (journal.leader !== undefined && !(await swarm.node(journal.leader))?.leader) return { kind: "election" };
  return signal?.aborted ? { kind: "interrupted" } : undefined;
}

function writeOverride(run: MoveRun, override: Override): Promise<boolean> {
  return run.writer.editService(run.journal.serviceId, async (service) => {
    if (run.setback || markOf(service.spec) || isRedeployed(run, service)) return undefined;
    run.setback = await lastObjection(run);
    return run.setback ? undefined : overridden(service.spec, override);
  });
}

export function pauseStep(node: string): MoveStep {
  return { name: "pause", perform: ({ writer, journal }) => writer.pause(node, journal.id) };
}

export function labelStep(node: string): MoveStep {
  return { name: "label", perform: ({ writer, journal }) => writer.labelTarget(node, journal.id) };
}

export function trialStep(override: Override): MoveStep {
  return {
    name: "trial",
    async perform(run) {
      if (!(await writeOverride(run, override))) return false;
      run.setback = await judgeTrial(run);
      // So that a `docker service rollback` during the move leads to the owner's spec, and not to the trial.
      await run.writer.restore(run.journal.serviceId);
      return true;
    },
  };
}

export function steerStep(override: Override): MoveStep {
  return { name: "steer", perform: (run) => writeOverride(run, override) };
}

async function awaitTakeover(run: MoveRun): Promise<boolean> {
  if (run.failure !== undefined) run.setback = { kind: "error", detail: run.failure };
  const setback = await awaitReplacement(run);
  run.setback ??= setback;
  return true;
}

async function release(run: MoveRun): Promise<boolean> {
  const state = await persist(() => run.swarm.read());
  const marked = state.nodes.filter(isMarked);
  for (const { id } of marked) await run.writer.release(id);
  run.leftovers = whyStillMarked(state);
  return marked.length > 0;
}

/** The end of every move, and so also its recovery. */
export const ENDING: readonly MoveStep[] = [
  { name: "await", perform: awaitTakeover },
  { name: "giveUp", perform: (run) => (run.journal.method === "overlap" ? withdraw(run) : bringBack(run)) },
  { name: "restore", perform: ({ writer, journal }) => writer.restore(journal.serviceId) },
  { name: "scrub", perform: ({ writer, journal }) => writer.scrub(journal.serviceId) },
  {
    name: "status",
    perform: async ({ writer, journal }) =>
      journal.rolledBack === true && writer.restoreRolledBackStatus(journal.serviceId, journal.revision),
  },
  // Only now: resuming a node that the spec still rules out would evict its replicas.
  { name: "release", perform: release },
  // The swarm is whole by now, and whoever sent a signal may not wait as long as a slow task takes.
  { name: "settle", perform: (run) => awaitStopped(run, run.signal).then(() => true) },
];
