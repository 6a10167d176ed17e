import { UserError } from "../../../base/errors.js";
import { shellWord } from "../../../base/text.js";
import { dockerName } from "../../../cluster/node-names.js";
import type { Move } from "../../../cluster/plan.js";
import type { Node } from "../../../cluster/snapshot.js";
import type { Swarm } from "../../../cluster/swarm.js";
import type { Settings } from "../../../config/settings.js";
import { planEvacuation, type Remainder, withNodeLeaving } from "../../../planners/explain/evacuation.js";
import { actionContext, type Controller } from "../../controller.js";
import type { Observation } from "../../observing/observer.js";
import { withLease } from "../lease.js";
import { runAction } from "../runner.js";
import { drain } from "./action.js";
import { awaitReplicas, awaitStopped } from "./aftermath.js";
import type { Fate } from "./fate.js";
import { type Forecast, forecastDrain } from "./forecast.js";

/** The parts of emptying a node that `drain` and `maintain` share. */

/** `tied` names the services that get a constraint to the nodes with their data. */
export type DrainPlan = Pick<Forecast, "refusals" | "doubts"> & {
  node: string;
  hostname: string;
  moves: Move[];
  remaining: (Remainder & Omit<Fate, "text"> & { fate: string })[];
  tied: string[];
};

/** What became of the services that were left on the node. `short` names those that lack replicas. */
export type Ending = Pick<Forecast, "fates"> & { short: string[]; tied: string[] };

export function namesWith(fates: Forecast["fates"], outcome: Fate["outcome"]): string[] {
  return [...fates].filter(([, fate]) => fate.outcome === outcome).map(([name]) => name);
}

export async function planDrain(
  swarm: Swarm,
  observation: Observation,
  node: Node,
  search: Settings["plan"],
): Promise<DrainPlan> {
  const { moves, remaining: stuck } = planEvacuation(observation.snapshot, node.id, search);
  const { fates, ties, refusals, doubts } = await forecastDrain(swarm, observation, node, moves);
  const remaining = stuck.map((entry) => {
    const { text: fate, ...kind } = fates.get(entry.service)!;
    return { ...entry, fate, ...kind };
  });
  const tied = ties.map(({ service }) => service.name);
  return { node: node.id, hostname: node.hostname, moves, remaining, tied, doubts, refusals };
}

/** The gate then counts the node as no place for a replica, so the others may each take a larger share. */
export function leaving(controller: Controller, nodeId: string): Controller {
  const observe: Controller["observer"]["observe"] = async (...request) => {
    const observation = await controller.observer.observe(...request);
    return { ...observation, snapshot: withNodeLeaving(observation.snapshot, nodeId) };
  };
  return { ...controller, observer: { observe } };
}

/** Drains the node, and waits for its tasks to stop and for their replacements. */
export async function drainAndWait(controller: Controller, node: Node): Promise<Ending> {
  const { swarm, observer, settings, actor } = controller;
  const { timeout } = settings.move;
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
