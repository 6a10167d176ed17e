import { UserError } from "../../base/errors.js";
import { plural } from "../../base/text.js";
import { isAlarming } from "../../cluster/blocker.js";
import { verdictLine } from "../../cluster/plan-words.js";
import { judgePastPlans } from "../../control/outcomes.js";
import { decide, type Decision, policyGuard, repairIfNeeded } from "../../control/round.js";
import { noteNodeStates } from "../../store/node-states.js";
import { applyAndTell } from "../applying.js";
import { collectBacklog } from "../collect.js";
import type { Invocation, Run } from "../command.js";
import { renderPlan } from "../render/plan.js";
import { paragraphs, wrap } from "../render/table.js";
import { withController } from "../session.js";
import { confirm, isAttended, note, print, printResult } from "../terminal.js";
import { withCatchUp } from "../unattended.js";

/** Cron hears nothing of a round with nothing to do, and fails on one that could not be judged. */
function tellInaction({ plan, objection }: Decision, { format, has }: Invocation): void {
  const verdict = objection ? `Not acting. ${objection.reason}` : `It would make ${plural(plan.moves.length, "move")}.`;
  const wanted = has("dry-run") || has("verbose") || isAttended();
  const alarming = objection !== undefined && isAlarming(objection);
  const lines = wanted ? paragraphs(renderPlan(plan), alarming ? [] : wrap(verdict)) : [];
  printResult(format, { plan, results: [], held: objection?.reason }, lines);
  if (alarming)
    throw new UserError(objection.code === "unfit-data" ? `${verdict} --allow-estimates overrules this.` : verdict);
}

/** A person at the terminal may overrule the policy, though never the gate. */
async function isOverruled({ plan, objection }: Decision): Promise<boolean> {
  print([...paragraphs(renderPlan(plan), wrap(`Unattended, it would not act. ${objection?.reason}`)), ""]);
  return confirm(`Make ${plural(plan.moves.length, "move")} anyway?`);
}

const rebalance: Run = (invocation) => {
  const { settings, format, has } = invocation;
  const dryRun = has("dry-run");
  return withController(settings, { actor: "rebalance", access: dryRun ? "read" : "write" }, async (controller) => {
    controller.store.events.unattended = !isAttended();
    if (!dryRun) {
      (await repairIfNeeded(controller)).forEach(note);
      controller.store.check();
      await collectBacklog(controller);
      noteNodeStates(controller.store.database, await controller.swarm.nodes(), Date.now());
      await judgePastPlans(controller);
    }
    const options = { allowEstimates: has("allow-estimates") };
    const decision = await decide(controller, options);
    const mayAsk = isAttended() && !has("yes") && format === "table" && decision.plan.moves.length > 0;
    if (dryRun || (decision.objection && !mayAsk)) return tellInaction(decision, invocation);
    if (decision.objection && !(await isOverruled(decision))) return;

    const plan = controller.store.plans.save(decision.plan, "rebalance");
    if (format === "table" && !decision.objection)
      print(isAttended() ? [...renderPlan(plan), ""] : [verdictLine(plan)]);
    const guard = decision.objection ? undefined : policyGuard(controller, options);
    await applyAndTell(controller, plan, { format, guard, json: { plan } });
  });
};

export const run: Run = (invocation) =>
  invocation.has("dry-run") || isAttended()
    ? rebalance(invocation)
    : withCatchUp(invocation.settings, "rebalance", () => rebalance(invocation));
