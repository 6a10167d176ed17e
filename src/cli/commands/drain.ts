import { UserError } from "../../base/errors.js";
import { drainAndWait, leaving, planDrain } from "../../control/actions/drain/evacuate.js";
import { observeForDrain, refusalError } from "../../control/actions/drain/forecast.js";
import { repairIfNeeded } from "../../control/round.js";
import { applyAndTell } from "../applying.js";
import type { Run } from "../command.js";
import { findNode } from "../lookup.js";
import { drainPreview, drainReport } from "../render/drain.js";
import { paragraphs } from "../render/table.js";
import { withController } from "../session.js";
import { askFirst, note, print, printJson, printResult, progress } from "../terminal.js";

export const run: Run = ({ settings, format, text, has }) =>
  withController(settings, { actor: "drain", access: has("dry-run") ? "read" : "write" }, async (controller) => {
    if (!has("dry-run")) (await repairIfNeeded(controller)).forEach(note);
    const node = findNode((await controller.observer.observe(settings)).snapshot.nodes, text("node")!);
    const observation = await observeForDrain(controller, node, "plan");
    const { snapshot, paused } = observation;
    const result = await planDrain(controller.swarm, observation, node, settings.plan);
    const { moves, refusals } = result;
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
    progress(`Draining ${node.hostname}, and waiting for the rest of its tasks...`);
    const ending = await drainAndWait(controller, node);
    printResult(format, { ...result, results, tied: ending.tied, short: ending.short }, drainReport(ending, node));
  });
