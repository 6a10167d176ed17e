import { UserError } from "../../base/errors.js";
import { hasDigest } from "../../cluster/images.js";
import { bindingMounts, carriedSource } from "../../cluster/pins.js";
import { Placement } from "../../cluster/placement.js";
import type { Move } from "../../cluster/plan.js";
import { alertsOf } from "../../control/observing/observer.js";
import { recheck } from "../../control/recheck.js";
import { repairIfNeeded } from "../../control/round.js";
import { imageWarnings, warningsFor } from "../../planners/explain/warnings.js";
import { applyAndTell } from "../applying.js";
import { collectBacklog } from "../collect.js";
import type { Run } from "../command.js";
import { moveData } from "../data/move.js";
import { findNode, findService } from "../lookup.js";
import { withController } from "../session.js";
import { note, printResult } from "../terminal.js";

export const run: Run = (invocation) => {
  const { settings, format, text, has } = invocation;
  const stray = ["rate", "max-downtime"].find((flag) => !has("with-data") && text(flag) !== undefined);
  if (stray) throw new UserError(`--${stray} is for a move with data. Add --with-data, or leave it out.`);
  return withController(settings, { actor: "move", access: has("dry-run") ? "read" : "write" }, async (controller) => {
    if (has("with-data")) return moveData(controller, invocation);
    if (!has("dry-run")) (await repairIfNeeded(controller)).forEach(note);
    const {
      name: service,
      image = "",
      mounts,
    } = findService((await controller.swarm.read()).services, text("service")!);
    // Only the agents know what the target would run and mount.
    if (!has("dry-run") && (!hasDigest(image) || mounts.length > 0)) await collectBacklog(controller);
    const observation = await controller.observer.observe(settings, { services: [service], before: "move" });
    const { snapshot } = observation;
    const from = findNode(snapshot.nodes, text("from")!);
    const to = findNode(snapshot.nodes, text("to")!);
    const task = snapshot.tasks.find((candidate) => candidate.service === service && candidate.node === from.id);
    if (!task)
      throw new UserError(`${service} has no replica on ${from.hostname}. See \`docker service ps ${service}\`.`);

    const found = findService(snapshot.services, service);
    const wanted = { task: task.id, service, from: from.id, to: to.id, reason: "asked for by hand" };
    const verdict = recheck(snapshot, [], [wanted]);
    const keepsData = bindingMounts(found).some((mount) => carriedSource(found, mount) !== undefined);
    if (keepsData && ("fault" in verdict || verdict.method === "with-data")) {
      const cause = "fault" in verdict ? verdict.fault : `${service} has data on ${from.hostname}`;
      throw new UserError(`Refused: ${cause}. To take its data along, add --with-data.`);
    }
    if ("fault" in verdict) throw new UserError(`Refused: ${verdict.fault}.`);
    const move: Move = { ...wanted, method: verdict.method };
    const placement = new Placement(snapshot);
    const warnings = warningsFor(placement, [move]);
    const alerts = alertsOf(observation);
    if (has("dry-run"))
      return printResult(format, { move, alerts, warnings }, [
        ...alerts,
        `${service} can move from ${from.hostname} to ${to.hostname}, by ${move.method}.`,
        ...warnings,
      ]);
    const said = process.stderr.isTTY ? warnings : imageWarnings(placement, [move]);
    const plan = { createdAt: new Date().toISOString(), moves: [move], allowRestart: settings.plan.allowRestart };
    await applyAndTell(controller, plan, { format, warnings: said });
  });
};
