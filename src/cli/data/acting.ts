import { UserError } from "../../base/errors.js";
import type { ActionKind, ActionOutcome, JournalDetails } from "../../control/actions/action.js";
import { withLease } from "../../control/actions/lease.js";
import { endOpenAction } from "../../control/actions/recover.js";
import { runAction } from "../../control/actions/runner.js";
import { actionContext, type Controller } from "../../control/controller.js";
import { paragraphs, wrap } from "../render/table.js";
import { askFirst, note, print, printJson, printResult } from "../terminal.js";
import type { DataCall } from "./select.js";

export type Proposal = {
  /** What `--format json` prints, beside the outcome. */
  facts: object;
  preview: string[];
  question: string;
  /** Said afterwards too, since `--yes` skips the preview. */
  notes?: string[];
};

/** Asks first, runs one action, and tells how it went. */
export async function proposeAndAct<Request, Details extends JournalDetails, Notes>(
  controller: Controller,
  { format, isDryRun, isAgreed }: DataCall,
  { facts, preview, question, notes = [] }: Proposal,
  [kind, request]: [ActionKind<Request, Details, ActionOutcome & { actions?: string[] }, Notes>, Request],
): Promise<void> {
  const wrapped = notes.flatMap((line) => wrap(line));
  if (isDryRun)
    return printResult(
      format,
      { ...facts, dryRun: true },
      paragraphs(preview, wrapped, ["Dry run: nothing was changed."]),
    );
  if (!isAgreed) await askFirst([...paragraphs(preview, wrapped), ""], question);
  const outcome = await withLease(controller.swarm, controller.actor, async (lease) => {
    const context = actionContext(controller, lease);
    const ended = await endOpenAction(context);
    // That may have moved the very data that was looked at.
    if (ended) throw new UserError(`${ended.message} That was left open by another swarmopt. Run this again.`);
    return runAction(context, kind, request);
  });
  if (format === "json") printJson({ ...facts, ...outcome });
  else print([...(outcome.actions ?? []), ...(outcome.ok ? [outcome.message] : [])]);
  if (isAgreed && format === "table") wrapped.forEach(note);
  if (!outcome.ok) throw new UserError(outcome.message);
}
