import { shellWord } from "../../base/text.js";
import { isPassing } from "../../cluster/blocker.js";
import { HOT } from "../../cluster/eligibility.js";
import type { Plan } from "../../cluster/plan.js";
import type { Snapshot } from "../../cluster/snapshot.js";
import { readSnapshot } from "../../cluster/snapshot-file.js";
import { idleRules, withSettings } from "../../config/overlay.js";
import type { Settings } from "../../config/settings.js";
import { EVEN_ENOUGH, makePlan } from "../../planners/make-plan.js";
import type { Invocation, Run } from "../command.js";
import { renderPlan } from "../render/plan.js";
import { paragraphs, wrap } from "../render/table.js";
import { printResult, progress } from "../terminal.js";

const REPEATED_FLAGS = ["config", "snapshot", "goal", "planner", "max-moves"];

async function planFor(snapshot: Snapshot, settings: Settings): Promise<Plan> {
  const { maxMoves, timeLimit } = settings.plan;
  if (snapshot.nodes.length > 10) progress(`Planning, for ${timeLimit} s at most...`);
  const plan = await makePlan(snapshot, settings.plan);
  const spent =
    plan.moves.length === maxMoves ? [`The plan uses all of --max-moves ${maxMoves}; more may gain more.`] : [];
  return { ...plan, warnings: [...idleRules(snapshot, settings), ...spent, ...plan.warnings] };
}

async function planForFile(path: string, settings: Settings, dryRun: boolean): Promise<Plan> {
  const plan = await planFor(withSettings(readSnapshot(path), settings), settings);
  if (dryRun) return plan;
  const { withStore } = await import("../with-store.js");
  return withStore(settings, "write", (store) => store.plans.save(plan, "plan"));
}

async function planForSwarm(settings: Settings, dryRun: boolean): Promise<Plan> {
  const { withController } = await import("../session.js");
  const { alertsOf } = await import("../../control/observing/observer.js");
  const { planWithImages } = await import("../../control/image-planning.js");
  return withController(settings, { actor: "plan", access: dryRun ? "read" : "write" }, async (controller) => {
    const { plan } = await planWithImages(controller, async () => {
      const observation = await controller.observer.observe(settings);
      const made = { ...(await planFor(observation.snapshot, settings)), alerts: alertsOf(observation) };
      return { plan: made, moves: made.moves, snapshot: observation.snapshot };
    });
    return dryRun ? plan : controller.store.plans.save(plan, "plan");
  });
}

function isNeedless({ moves, goal, before, nodes }: Plan): boolean {
  const isIdle = before.imbalance < EVEN_ENOUGH && before.peak < HOT;
  return moves.length > 0 && goal === "balance" && isIdle && !nodes.some(({ data }) => data === "estimated");
}

function nextSteps(plan: Plan, live: boolean): string[] {
  const lines = [plan.id === undefined ? "Dry run: nothing was changed or stored." : `Stored as plan ${plan.id}.`];
  if (live && plan.nodes.some((node) => node.closed === undefined && node.data === "estimated"))
    lines.push("To measure every node: swarmopt install");
  if (plan.moves.length === 0 && plan.skipped.some(({ blockers }) => blockers?.some(isPassing)))
    lines.push("Some services are held only for now. Plan again once they have settled.");
  if (plan.skipped.some(({ blockers = [] }) => blockers.length > 1))
    lines.push("For all that pins a service: swarmopt explain SERVICE");
  if (isNeedless(plan)) lines.push("No node is hot and the load is nearly even, so this may not be worth a restart.");
  if (!live) lines.push("Next, on a manager of your swarm: swarmopt plan --dry-run");
  else if (plan.moves.length > 0)
    lines.push(plan.id === undefined ? "Next: swarmopt plan, then swarmopt apply" : `Next: swarmopt apply ${plan.id}`);
  return lines.flatMap((line) => wrap(line));
}

/** An unlock's command, pasted, must plan for the same thing as this run did. */
function withOwnFlags(plan: Plan, { text, has }: Invocation): Plan {
  const repeated = (command: string): string => {
    const flags = REPEATED_FLAGS.flatMap((name) => {
      const value = text(name);
      return value === undefined || command.includes(` --${name} `) ? [] : ` --${name} ${shellWord(value)}`;
    });
    return command.replace(/^swarmopt plan/, (start) => start + (has("dry-run") ? " --dry-run" : "") + flags.join(""));
  };
  return { ...plan, unlocks: plan.unlocks.map((unlock) => ({ ...unlock, command: repeated(unlock.command) })) };
}

export const run: Run = async (invocation) => {
  const { settings, format, text, has } = invocation;
  const file = text("snapshot");
  const dryRun = has("dry-run");
  const made = await (file === undefined ? planForSwarm(settings, dryRun) : planForFile(file, settings, dryRun));
  const plan = withOwnFlags(made, invocation);
  printResult(format, plan, paragraphs(renderPlan(plan), nextSteps(plan, file === undefined)));
  return has("detailed-exitcode") && plan.moves.length > 0 ? 2 : 0;
};
