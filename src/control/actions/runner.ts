import { messageOf, UserError } from "../../base/errors.js";
import { printable } from "../../base/text.js";
import { SwarmError } from "../../cluster/swarm.js";
import type { ActionKind, ActionOutcome, AnyActionKind, Context, JournalDetails, Run, Step } from "./action.js";
import { newId } from "./ids.js";
import { readLedger } from "./ledger.js";
import { describeAction, type Journal } from "./records.js";
import { Writer } from "./writer.js";

/** Carries out `steps`, judges and records the result, and closes the journal. */
export async function carryOut<Details extends JournalDetails, Outcome extends ActionOutcome, Notes>(
  kind: ActionKind<never, Details, Outcome, Notes>,
  run: Run<Details> & Notes,
  steps: readonly Step<Run<Details> & Notes>[],
): Promise<Outcome> {
  const { lease, journal, onStep, record } = run;
  for (const step of steps) if (await step.perform(run)) await onStep?.(step.name);
  const outcome = await kind.conclude(run);
  const { ok, message } = outcome;
  record?.({ topic: kind.name, kind: ok ? "done" : "failed", subject: journal.service ?? journal.hostname, message });
  await onStep?.("record");
  await lease.setJournal(undefined);
  return outcome;
}

/**
 * The one way to change the swarm: check, journal, run the steps, record. It throws only when a step does. If the swarm
 * is then out of reach, the journal stays open for `recover`.
 */
export async function runAction<Request, Details extends JournalDetails, Outcome extends ActionOutcome, Notes>(
  context: Context,
  kind: ActionKind<Request, Details, Outcome, Notes>,
  request: Request,
): Promise<Outcome> {
  const { swarm, lease, onStep } = context;
  const open = (await readLedger(swarm)).journal;
  if (open)
    throw new UserError(printable(`A ${describeAction(open)} was interrupted. Run \`swarmopt recover\` first.`));
  const id = newId();
  const checked = await kind.check(context, request, id);
  if ("refusal" in checked) return checked.refusal;

  const journal = { id, kind: kind.name, version: kind.version, startedAt: Date.now(), ...checked.details };
  const run = { ...context, writer: new Writer(swarm, lease), journal } as Run<Details> & Notes;
  await lease.setJournal(journal);
  try {
    await onStep?.("journal");
    return await carryOut(kind, run, checked.steps);
  } catch (error) {
    // One refused write, say by a proxy, must not leave a node paused. The first error is the one to report.
    if (!SwarmError.is(error, "unavailable")) {
      const failed = { ...run, failure: messageOf(error), signal: AbortSignal.abort(), onStep: undefined };
      await carryOut(kind, failed, kind.recovery).catch(() => {});
    }
    throw error;
  }
}

/** Ends the action that a dead process left open. */
export function resumeAction(context: Context, kinds: readonly AnyActionKind[], open: Journal): Promise<ActionOutcome> {
  const kind = kinds.find(({ name, version }) => name === open.kind && version >= open.version);
  const details = kind?.details.safeParse(open).data;
  if (!kind || !details)
    throw new UserError(
      printable(
        `A ${describeAction(open)} is open, and this release of swarmopt cannot read its journal. Run \`swarmopt recover\` with the release that began it.`,
      ),
    );
  const writer = new Writer(context.swarm, context.lease);
  return carryOut(kind, { ...context, writer, journal: { ...open, ...details } }, kind.recovery);
}
