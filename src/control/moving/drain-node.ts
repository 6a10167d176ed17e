import type { Node } from "../../cluster/snapshot.js";
import { PAUSED_LABEL } from "../../cluster/specs.js";
import { isServing, type Swarm } from "../../cluster/swarm.js";
import type { Controller } from "../controller.js";
import { type Forecast, forecastDrain, observeForDrain, refusalError } from "../draining/forecast.js";
import { Tying } from "../draining/tying.js";
import type { Lease } from "./lease.js";
import { until } from "../retry.js";
import { recover } from "./recover.js";
import { hasEnded } from "./slots.js";
import { Writer } from "./writer.js";

type Context = Pick<Controller, "swarm" | "observer" | "settings">;

async function tieServices({ swarm }: Context, lease: Lease, node: Node, { ties }: Forecast): Promise<void> {
  // Those that may yet be refused go first.
  for (const { service, wait, isNew } of ties.toSorted((a, b) => b.wait.nodes.length - a.wait.nodes.length)) {
    const refuse = (reason: string, remedy: string): Error =>
      refusalError(node, [{ service: service.name, code: "bystander", reason, remedy }]);
    const tying = new Tying(swarm, lease, wait);
    await tying.save();
    if (!isNew) continue;
    await tying.noteDeploy(service);
    if (!(await tying.labelNodes()))
      throw refuse("labelling the nodes with its data would stop tasks there", "see swarmopt drain --dry-run");
    // On one node, all its tasks are about to stop anyway.
    if (wait.nodes.length > 1 && (await tying.wouldRestart()))
      throw refuse(
        "tying it to its data would restart its replicas on other nodes, as happens after registry credentials change",
        "deploy it with a constraint to a label that only its nodes have, and with max_replicas_per_node",
      );
    await tying.tieBothSpecs();
  }
}

/**
 * Ties the services with data on a node to it, and then drains it as `docker node update` does. The node is paused
 * first, so that nothing arrives after the last look. Until the last write, `recover` undoes all of it.
 */
export async function drainNode(context: Context, lease: Lease, node: Node): Promise<Forecast> {
  const { swarm, settings } = context;
  const writer = new Writer(swarm, lease);
  try {
    await writer.pause(node.id, "drain");
    const forecast = await forecastDrain(swarm, await observeForDrain(context, node, "move"), node);
    if (forecast.refusals.length > 0) throw refusalError(node, forecast.refusals);
    await tieServices(context, lease, node, forecast);
    await writer.editNode(node.id, (spec) => {
      const { [PAUSED_LABEL]: _paused, ...Labels } = spec.Labels ?? {};
      return spec.Availability === "drain" ? undefined : { ...spec, Labels, Availability: "drain" };
    });
    return forecast;
  } catch (error) {
    // The first error is the one to report.
    await recover(swarm, lease, { timeoutMs: settings.move.timeout }).catch(() => {});
    throw error;
  }
}

/** Whether a drained node's tasks had all stopped by the timeout. Those of jobs do not count: Swarm lets them run on. */
export function awaitStopped(swarm: Swarm, nodeId: string, timeoutMs: number): Promise<boolean> {
  return until(
    async () =>
      (await swarm.tasks("node", nodeId)).every(
        (task) => task.serviceId === "" || task.desiredState === "complete" || hasEnded(task),
      ),
    timeoutMs,
  );
}

/** Waits for the `expected` services to have all their replicas, and gives those of `names` that then lack some. */
export async function awaitReplicas(
  swarm: Swarm,
  names: readonly string[],
  expected: readonly string[],
  timeoutMs: number,
): Promise<string[]> {
  const services = (await swarm.read()).services.filter(({ name }) => names.includes(name));
  let short = services;
  await until(async () => {
    const tasks = await Promise.all(services.map(({ id }) => swarm.tasks("service", id)));
    short = services.filter(({ replicas = 0 }, index) => tasks[index]!.filter(isServing).length < replicas);
    const isStuck = (index: number): boolean =>
      tasks[index]!.some((task) => task.state === "pending" && task.error?.includes("no suitable node"));
    return short.every((service) => !expected.includes(service.name) || isStuck(services.indexOf(service)));
  }, timeoutMs);
  return short.map(({ name }) => name);
}
