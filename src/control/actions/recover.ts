import type { Swarm, SwarmState } from "../../cluster/swarm.js";
import type { ActionOutcome, Context } from "./action.js";
import { type Ledger, readLedger } from "./ledger.js";
import { ACTION_KINDS } from "./registry.js";
import { resumeAction } from "./runner.js";

export type Recovery = {
  /** How the interrupted action ended, if there was one. */
  outcome?: ActionOutcome;
  /** All that was done, a sentence each, the outcome's included. Empty if nothing was written. */
  actions: string[];
};

/** Whether `recover` has any work, so that an idle round need not take the lease. True during a live action too. */
export async function hasWorkToRecover(swarm: Swarm, state: SwarmState, ledger: Ledger): Promise<boolean> {
  if (ledger.journal) return true;
  for (const { leftovers } of ACTION_KINDS) if (await leftovers?.exist(swarm, state, ledger)) return true;
  return false;
}

/** Finishes or undoes an interrupted action, from Swarm's store alone. */
export async function endOpenAction(context: Context): Promise<ActionOutcome | undefined> {
  const { journal } = await readLedger(context.swarm);
  return journal && resumeAction(context, ACTION_KINDS, journal);
}

/** Ends an interrupted action, and then tidies what any action has left. */
export async function recover(context: Context): Promise<Recovery> {
  const outcome = await endOpenAction(context);
  const actions = outcome ? [outcome.message] : [];
  for (const { leftovers } of ACTION_KINDS)
    for (const message of (await leftovers?.tidy(context)) ?? []) {
      context.record?.({ topic: "recovery", kind: "done", message });
      actions.push(message);
    }
  return { outcome, actions };
}
