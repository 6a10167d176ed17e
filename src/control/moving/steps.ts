import { markOf, overridden, type Override } from "../../cluster/specs.js";
import { bringBack, withdraw } from "./give-up.js";
import { recordMove } from "./ledger.js";
import { type MoveOutcome, outcomeOf } from "./outcome.js";
import { persist } from "../retry.js";
import { isInForce } from "./pause.js";
import { pauseRegister } from "./records.js";
import type { Run, Setback } from "./run.js";
import { judgeTrial } from "./trial.js";
import { awaitReplacement, awaitStopped, isRedeployed } from "./watch.js";
import { isMarked, whyStillMarked } from "./writer.js";

export type Step =
  | { kind: "journal" }
  | { kind: "pause" | "label"; node: string }
  | { kind: "trial" | "steer"; override: Override }
  | { kind: "await" | "giveUp" | "restore" | "scrub" | "status" | "release" | "settle" };

/** Called after each step that had something to do, and last with `record`. */
export type StepListener = (step: Step | { kind: "record" }) => void | Promise<void>;

/** These read all that they need from Swarm and can be repeated, so they also finish a move that stopped anywhere. */
export const ENDING: readonly Step[] = [
  { kind: "await" },
  { kind: "giveUp" },
  { kind: "restore" },
  { kind: "scrub" },
  { kind: "status" },
  // Only now: resuming a node that the spec still rules out would evict its replicas.
  { kind: "release" },
  { kind: "settle" },
];

/** What may have changed since the move was cleared. An election can keep it waiting for half a minute. */
async function lastObjection({ swarm, journal, signal }: Run): Promise<Setback | undefined> {
  // `pause` writes and then reads the journal, and we do the reverse, so at least one of us sees the other.
  if (isInForce((await pauseRegister.read(swarm)).value.pause, Date.now())) return { kind: "paused" };
  // A new leader knows no node until it has reported again, and would place the replacement anywhere.
  if (journal.leader !== undefined && !(await swarm.node(journal.leader))?.leader) return { kind: "election" };
  return signal?.aborted ? { kind: "interrupted" } : undefined;
}

function steer(run: Run, override: Override): Promise<boolean> {
  return run.writer.editService(run.journal.serviceId, async (service) => {
    if (run.setback || markOf(service.spec) || isRedeployed(run, service)) return undefined;
    run.setback = await lastObjection(run);
    return run.setback ? undefined : overridden(service.spec, override);
  });
}

async function release(run: Run): Promise<boolean> {
  const state = await persist(() => run.swarm.read());
  const marked = state.nodes.filter(isMarked);
  for (const { id } of marked) await run.writer.release(id);
  run.leftovers = whyStillMarked(state);
  return marked.length > 0;
}

/** Says whether the step had anything to do. */
async function perform(run: Run, step: Step): Promise<boolean> {
  const { lease, writer, journal } = run;
  switch (step.kind) {
    case "journal":
      await lease.setJournal(journal);
      return true;
    case "pause":
      return writer.pause(step.node, journal.id);
    case "label":
      return writer.labelTarget(step.node, journal.id);
    case "trial":
      if (!(await steer(run, step.override))) return false;
      run.setback = await judgeTrial(run);
      // So that a `docker service rollback` during the move leads to the owner's spec, and not to the trial.
      await writer.restore(journal.serviceId);
      return true;
    case "steer":
      return steer(run, step.override);
    case "await": {
      const setback = await awaitReplacement(run);
      run.setback ??= setback;
      return true;
    }
    case "giveUp":
      return journal.method === "overlap" ? withdraw(run) : bringBack(run);
    case "restore":
      return writer.restore(journal.serviceId);
    case "scrub":
      return writer.scrub(journal.serviceId);
    case "status":
      return journal.rolledBack === true && writer.restoreRolledBackStatus(journal.serviceId, journal.revision);
    case "release":
      return release(run);
    case "settle":
      // The swarm is whole by now, and whoever sent a signal may not wait as long as a slow task takes.
      await awaitStopped(run, run.signal);
      return true;
  }
}

/** Carries out `steps`, judges the result, and closes the journal. */
export async function carryOut(run: Run, steps: readonly Step[], onStep?: StepListener): Promise<MoveOutcome> {
  const { swarm, lease, journal } = run;
  for (const step of steps) if (await perform(run, step)) await onStep?.(step);
  const state = await persist(() => swarm.read());
  const outcome = outcomeOf(run, state);
  await persist(async () => {
    await lease.renew();
    await recordMove(swarm, journal, outcome, state);
  });
  await onStep?.({ kind: "record" });
  await lease.setJournal(undefined);
  return outcome;
}
