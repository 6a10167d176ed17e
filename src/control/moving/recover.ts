import { printable } from "../../base/text.js";
import { markOf } from "../../cluster/specs.js";
import type { LiveService, Swarm, SwarmState } from "../../cluster/swarm.js";
import { tendTies } from "../draining/upkeep.js";
import { withdraw } from "./give-up.js";
import type { Lease } from "./lease.js";
import { type Ledger, readLedger } from "./ledger.js";
import type { MoveOutcome } from "./outcome.js";
import { outdatedCopies } from "./previous-spec.js";
import { carryOut, ENDING, type StepListener } from "./steps.js";
import { isMarked, Writer } from "./writer.js";

export type Recovery = {
  /** How the interrupted move ended, if there was one. */
  outcome?: MoveOutcome;
  /** All that was done, a sentence each, the outcome's included. Empty if nothing was written. */
  actions: string[];
};

/** Whether a move has left `recover` any work, so that an idle round need not take the lease. True during a live move too. */
export function needsRecovery({ services, nodes }: SwarmState, ledger: Ledger): boolean {
  return ledger.journal !== undefined || services.some(({ marked }) => marked) || nodes.some(isMarked);
}

/** Our changes can outlive their journal: a rollback can bring them back, and a user can remove the lease's config. */
async function sweepService(swarm: Swarm, writer: Writer, { id, name }: LiveService): Promise<string[]> {
  const mark = markOf((await swarm.service(id))?.spec);
  if (mark) await withdraw({ swarm, writer, journal: { id: mark.move, serviceId: id } });
  const restored = await writer.restore(id);
  const scrubbed = await writer.scrub(id, { rolledOut: true });
  if (restored) return [`Took a move's leftover changes out of ${name}.`];
  return scrubbed ? [`Took a move's leftover changes out of the previous spec of ${name}.`] : [];
}

async function sweep(swarm: Swarm, lease: Lease, writer: Writer): Promise<string[]> {
  const actions: string[] = [];
  let state = await swarm.read();
  const marked = state.services.filter((service) => service.marked);
  for (const service of marked) actions.push(...(await sweepService(swarm, writer, service)));
  if (marked.length > 0) state = await swarm.read();
  for (const { id, hostname } of state.nodes.filter(isMarked))
    if (await writer.release(id)) actions.push(`Took a move's leftover label or pause off ${hostname}.`);
  for (const record of await outdatedCopies(swarm, state)) {
    await lease.renew();
    await swarm.removeRecord(record);
    actions.push(`Removed the outdated config ${record.name}.`);
  }
  return actions.map(printable);
}

/**
 * Finishes or undoes an interrupted move from Swarm's store alone, removes whatever else a move has left, and puts back
 * or takes out the ties of drains.
 */
export async function recover(
  swarm: Swarm,
  lease: Lease,
  { timeoutMs, signal, onStep }: { timeoutMs: number; signal?: AbortSignal; onStep?: StepListener },
): Promise<Recovery> {
  const writer = new Writer(swarm, lease);
  const { journal } = await readLedger(swarm);
  const outcome = journal && (await carryOut({ swarm, lease, writer, journal, timeoutMs, signal }, ENDING, onStep));
  const swept = await sweep(swarm, lease, writer);
  const tended = await tendTies(swarm, lease, await swarm.read());
  return { outcome, actions: [...(outcome ? [outcome.message] : []), ...swept, ...tended] };
}
