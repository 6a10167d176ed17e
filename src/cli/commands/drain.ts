import { UserError } from "../../base/errors.js";
import { shellWord } from "../../base/text.js";
import { dockerName } from "../../cluster/node-names.js";
import type { Node } from "../../cluster/snapshot.js";
import { actionContext, type Controller } from "../../control/controller.js";
import { forecastDrain, observeForDrain, refusalError } from "../../control/actions/drain/forecast.js";
import { drain } from "../../control/actions/drain/action.js";
import { awaitReplicas, awaitStopped } from "../../control/actions/drain/aftermath.js";
import { runAction } from "../../control/actions/runner.js";
import { withLease } from "../../control/actions/lease.js";
import { repairIfNeeded } from "../../control/round.js";
import { planEvacuation, withNodeLeaving } from "../../planners/explain/evacuation.js";
import { applyAndTell } from "../applying.js";
import type { Run } from "../command.js";
import { findNode } from "../lookup.js";
import { drainPreview, drainReport, type Ending, namesWith } from "../render/drain.js";
import { paragraphs } from "../render/table.js";
import { withController } from "../session.js";
import { askFirst, note, print, printJson, printResult, progress } from "../terminal.js";

/** The gate then counts the node as no place for a replica, so the others may each take a larger share. */
function leaving(controller: Controller, nodeId: string): Controller {
  const observe: Controller["observer"]["observe"] = async (...request) => {
    const observation = await controller.observer.observe(...request);
    return { ...observation, snapshot: withNodeLeaving(observation.snapshot, nodeId) };
  };
  return { ...controller, observer: { observe } };
}

async function finish(controller: Controller, node: Node): Promise<Ending> {
  const { swarm, observer, settings, actor } = controller;
  const { timeout } = settings.move;
  progress(`Draining ${node.hostname}, and waiting for the rest of its tasks...`);
  const { ok, message, forecast } = await withLease(swarm, actor, (lease) =>
    runAction(actionContext(controller, lease), drain, { node, observer, settings }),
  );
  if (!ok) throw new UserError(message);
  const { fates, ties } = forecast!;
  if (node.state === "ready" && !(await awaitStopped(swarm, node.id, timeout)))
    throw new UserError(
      `${node.hostname} is drained, but tasks still run there. See \`docker node ps ${shellWord(dockerName(node))}\`.`,
    );
  const short = await awaitReplicas(swarm, [...fates.keys()], namesWith(fates, "restarts"), timeout);
  return { fates, short, tied: ties.map(({ service }) => service.name) };
}

export const run: Run = ({ settings, format, text, has }) =>
  withController(settings, { actor: "drain", access: has("dry-run") ? "read" : "write" }, async (controller) => {
    if (!has("dry-run")) (await repairIfNeeded(controller)).forEach(note);
    const node = findNode((await controller.observer.observe(settings)).snapshot.nodes, text("node")!);
    const observation = await observeForDrain(controller, node, "plan");
    const { snapshot, paused } = observation;
    const { moves, remaining: stuck } = planEvacuation(snapshot, node.id, settings.plan);
    const { fates, ties, refusals, doubts } = await forecastDrain(controller.swarm, observation, node, moves);
    const remaining = stuck.map((entry) => {
      const { text: fate, outcome } = fates.get(entry.service)!;
      return { ...entry, fate, outcome };
    });
    const tied = ties.map(({ service }) => service.name);
    const result = { node: node.id, hostname: node.hostname, moves, remaining, tied, doubts, refusals };
    const lines = drainPreview(result, node, snapshot);
    if (has("dry-run")) return printResult(format, result, paragraphs(lines, ["Dry run: nothing was changed."]));
    if (paused !== undefined) throw new UserError(paused);
    if (refusals.length > 0) {
      if (format === "json") printJson(result);
      else print([...drainPreview({ ...result, refusals: [] }, node, snapshot), ""]);
      throw refusalError(node, refusals);
    }
    if (has("yes")) print([...lines, ""], format === "table" ? process.stdout : process.stderr);
    else await askFirst([...lines, ""], `Drain ${node.hostname}?`);

    const plan = { createdAt: new Date().toISOString(), moves, allowRestart: settings.plan.allowRestart };
    const advice = `${node.hostname} was not drained.`;
    const { results } = await applyAndTell(leaving(controller, node.id), plan, {
      format,
      advice,
      json: result,
      more: true,
    });
    const ending = await finish(controller, node);
    printResult(format, { ...result, results, tied: ending.tied, short: ending.short }, drainReport(ending, node));
  });
