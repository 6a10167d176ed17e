import { isServing, type Swarm } from "../../cluster/swarm.js";
import type { Lease } from "./lease.js";
import { persist, until } from "./patience.js";
import { hasEnded } from "./slots.js";

/** Drains a node as `docker node update` does. Says whether its tasks had all stopped by the timeout. */
export async function drainNode(swarm: Swarm, lease: Lease, nodeId: string, timeoutMs: number): Promise<boolean> {
  await persist(async () => {
    const node = await swarm.node(nodeId);
    if (!node || node.spec.Availability === "drain") return;
    await lease.renew();
    await swarm.updateNode(node, { ...node.spec, Availability: "drain" });
  });
  let empty = false;
  await until(
    async () => (empty = (await swarm.tasks("node", nodeId)).every((task) => task.serviceId === "" || hasEnded(task))),
    timeoutMs,
  );
  return empty;
}

/** Waits for services to have all their replicas, and gives the names of those that still lack some. */
export async function awaitReplicas(swarm: Swarm, names: readonly string[], timeoutMs: number): Promise<string[]> {
  const services = (await swarm.read()).services.filter(({ name }) => names.includes(name));
  let short = services;
  await until(async () => {
    const tasks = await Promise.all(services.map(({ id }) => swarm.tasks("service", id)));
    short = services.filter(({ replicas = 0 }, index) => tasks[index]!.filter(isServing).length < replicas);
    const isStuck = (index: number): boolean =>
      tasks[index]!.some((task) => task.state === "pending" && task.error?.includes("no suitable node"));
    return short.every((service) => isStuck(services.indexOf(service)));
  }, timeoutMs);
  return short.map(({ name }) => name);
}
