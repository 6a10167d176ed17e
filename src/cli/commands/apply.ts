import { UserError } from "../../base/errors.js";
import { plural } from "../../base/text.js";
import { formatDuration, MINUTE } from "../../base/units.js";
import { Placement } from "../../cluster/placement.js";
import { type Instructions, readPlanFile, spelledAsIn } from "../../cluster/plan-file.js";
import type { Snapshot } from "../../cluster/snapshot.js";
import type { Controller } from "../../control/controller.js";
import { recheck } from "../../control/recheck.js";
import { imageWarnings, warningsFor } from "../../planners/explain/warnings.js";
import type { StoredPlan } from "../../store/plans.js";
import { applyAndTell } from "../applying.js";
import type { Run } from "../command.js";
import { moveTable } from "../render/plan.js";
import { paragraphs } from "../render/table.js";
import { withController } from "../session.js";
import { askFirst, print, printResult } from "../terminal.js";

const PLAN_AGAIN = "Run `swarmopt plan` again.";
/** The plan may come from another manager, whose clock is a little ahead. */
const CLOCK_SLACK = MINUTE;

function whyOutOfDate({ createdAt }: Instructions, maxAge: number): string | undefined {
  const age = Date.now() - Date.parse(createdAt);
  if (age < -CLOCK_SLACK)
    return `The plan is dated ${createdAt}, ${formatDuration(-age)} in the future, so its age is unknown. Check the clocks.`;
  return age > maxAge ? `The plan is stale: it was made ${formatDuration(age)} ago.` : undefined;
}

/** The plan that the user last saw wins over a newer one of the daemon's, for as long as it can be applied. */
function latestPlan({ store, settings }: Controller): StoredPlan | undefined {
  const own = store.plans.latest("plan");
  return own && whyOutOfDate(own.plan, settings.plan.maxAge) === undefined ? own : store.plans.latest();
}

function storedPlan(controller: Controller, id: string | undefined): Instructions {
  const stored = id === undefined ? latestPlan(controller) : controller.store.plans.find(Number(id));
  if (!stored)
    throw new UserError(
      `There is no stored plan ${id === undefined ? "" : `${id} `}in ${controller.settings.dataDir}. Run \`swarmopt plan\` first.`,
    );
  if (stored.status !== "proposed") throw new UserError(`Plan ${stored.plan.id} has been run already. ${PLAN_AGAIN}`);
  return stored.plan;
}

function refuseIfUnfit(plan: Instructions, snapshot: Snapshot, maxAge: number): void {
  if (plan.swarmId !== snapshot.swarmId)
    throw new UserError(
      `The plan was made for another swarm. Check DOCKER_HOST, or run \`swarmopt plan\` on this one.`,
    );
  const fault = whyOutOfDate(plan, maxAge);
  if (fault) throw new UserError(`${fault} ${PLAN_AGAIN}`);
}

function preview(plan: Instructions, snapshot: Snapshot): string[] {
  const verdict = recheck(snapshot, [], plan.moves);
  if ("fault" in verdict) throw new UserError(`The plan is stale: ${verdict.fault}. ${PLAN_AGAIN}`);
  const table = moveTable({ moves: plan.moves, nodes: snapshot.nodes });
  return [...paragraphs(table, warningsFor(new Placement(snapshot), plan.moves)), ""];
}

export const run: Run = async ({ settings, format, text, has }) => {
  const name = text("plan");
  const fromFile = name === undefined || /^\d+$/.test(name) ? undefined : readPlanFile(name || "-");
  const fault = fromFile?.moves.length ? whyOutOfDate(fromFile, settings.plan.maxAge) : undefined;
  if (fault) throw new UserError(`${fault} ${PLAN_AGAIN}`);
  await withController(settings, { actor: "apply", access: has("dry-run") ? "read" : "write" }, async (controller) => {
    const written = fromFile ?? storedPlan(controller, name);
    if (written.moves.length === 0) {
      const age = formatDuration(Math.max(0, Date.now() - Date.parse(written.createdAt)));
      return printResult(format, { results: [] }, [`The plan, made ${age} ago, has no moves. ${PLAN_AGAIN}`]);
    }
    const { allowRestart } = written;
    const { snapshot } = await controller.observer.observe({ ...settings, plan: { ...settings.plan, allowRestart } });
    refuseIfUnfit(written, snapshot, settings.plan.maxAge);
    const plan = spelledAsIn(snapshot, written);
    if (has("dry-run"))
      return printResult(format, { moves: plan.moves }, [...preview(plan, snapshot), "Dry run: the plan still fits."]);
    const warnings = has("yes") ? imageWarnings(new Placement(snapshot), plan.moves) : [];
    if (!has("yes")) await askFirst(preview(plan, snapshot), `Make ${plural(plan.moves.length, "move")}?`);
    const { results } = await applyAndTell(controller, plan, { format, advice: PLAN_AGAIN, warnings });
    if (format === "table") print([`Done: ${plural(results.length, "move")}.`]);
  });
};
