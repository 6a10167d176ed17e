import { UserError } from "../../base/errors.js";
import { nameList, plural, shellWord } from "../../base/text.js";
import { Placement } from "../../cluster/placement.js";
import type { Node, Snapshot } from "../../cluster/snapshot.js";
import type { Controller } from "../../control/controller.js";
import { awaitReplicas, drainNode } from "../../control/moving/drain-node.js";
import { withLease } from "../../control/moving/lease.js";
import { repairIfNeeded } from "../../control/round.js";
import { type Evacuation, planEvacuation, withNodeLeaving } from "../../planners/explain/evacuation.js";
import { warningsFor } from "../../planners/explain/warnings.js";
import { applyAndTell } from "../applying.js";
import type { Run } from "../command.js";
import { findNode } from "../lookup.js";
import { moveTable } from "../render/plan.js";
import { paragraphs, table, wrap } from "../render/table.js";
import { withController } from "../session.js";
import { askFirst, note, print, printResult, progress } from "../terminal.js";

function preview({ moves, remaining }: Evacuation, node: Node, snapshot: Snapshot): string[] {
  const rows = remaining.map(({ service, replicas, reason, remedy, fate }) => [
    replicas > 1 ? `${service} ×${replicas}` : service,
    reason,
    fate,
    remedy ?? "",
  ]);
  const header = ["CANNOT MOVE", "WHY", "WHEN THE NODE IS DRAINED", "TO ALLOW IT"];
  return paragraphs(
    wrap(
      `Draining ${node.hostname}: ${plural(moves.length, "replica")} can move first, and ${plural(remaining.length, "service")} cannot.`,
    ),
    moveTable({ moves, nodes: snapshot.nodes }),
    rows.length > 0 ? table(header, rows, header.slice(1)) : [],
    warningsFor(new Placement(snapshot), moves).flatMap((warning) => wrap(warning)),
  );
}

/** The gate then counts the node as no place for a replica, so the others may each take a larger share. */
function leaving(controller: Controller, nodeId: string): Controller {
  const observe: Controller["observer"]["observe"] = async (settings) => {
    const observation = await controller.observer.observe(settings);
    return { ...observation, snapshot: withNodeLeaving(observation.snapshot, nodeId) };
  };
  return { ...controller, observer: { observe } };
}

/** Gives the services that are still short of replicas. */
async function finish({ swarm, settings, actor }: Controller, node: Node, displaced: string[]): Promise<string[]> {
  progress(`Draining ${node.hostname}, and waiting for the rest of its tasks...`);
  const { timeout } = settings.move;
  const empty = await withLease(swarm, actor, (lease) =>
    drainNode(swarm, lease, node.id, node.state === "ready" ? timeout : 0),
  );
  if (!empty && node.state === "ready")
    throw new UserError(
      `${node.hostname} is drained, but tasks still run there. See \`docker node ps ${shellWord(node.hostname)}\`.`,
    );
  return awaitReplicas(swarm, displaced, timeout);
}

export const run: Run = ({ settings, format, text, has }) =>
  withController(settings, { actor: "drain", access: has("dry-run") ? "read" : "write" }, async (controller) => {
    if (!has("dry-run")) (await repairIfNeeded(controller)).forEach(note);
    const { snapshot, paused } = await controller.observer.observe(settings);
    const node = findNode(snapshot.nodes, text("node")!);
    const evacuation = planEvacuation(snapshot, node.id);
    const lines = preview(evacuation, node, snapshot);
    const result = { node: node.id, hostname: node.hostname, ...evacuation };
    if (has("dry-run")) return printResult(format, result, paragraphs(lines, ["Dry run: nothing was changed."]));
    if (paused !== undefined) throw new UserError(paused);
    if (has("yes")) print([...lines, ""], format === "table" ? process.stdout : process.stderr);
    else await askFirst([...lines, ""], `Drain ${node.hostname}?`);

    const plan = {
      createdAt: new Date().toISOString(),
      moves: evacuation.moves,
      allowRestart: settings.plan.allowRestart,
    };
    const advice = `${node.hostname} was not drained.`;
    const { results } = await applyAndTell(leaving(controller, node.id), plan, {
      format,
      advice,
      json: result,
      more: true,
    });
    const short = await finish(
      controller,
      node,
      evacuation.remaining.map(({ service }) => service),
    );
    printResult(format, { ...result, results, short }, [
      ...(short.length > 0 ? [`Short of replicas: ${nameList(short)}. See \`swarmopt explain\`.`] : []),
      `${node.hostname} is drained. To bring it back: docker node update --availability active ${shellWord(node.hostname)}`,
    ]);
  });
