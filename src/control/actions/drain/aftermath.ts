import { isServing, type Swarm } from "../../../cluster/swarm.js";
import { until } from "../../retry.js";
import { hasEnded } from "../slots.js";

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
