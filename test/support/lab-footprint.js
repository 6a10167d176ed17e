import { kernelLimits } from "./lab-limits.js";

/** Each service's distinct sets of limits, over all of its containers, since a move replaces a container. */
async function limitsByService(lab) {
  const limits = {};
  for (const n of lab.numbers)
    for (const { Id, Labels } of await lab.api(n, "GET", "/containers/json"))
      (limits[Labels["com.docker.swarm.service.name"]] ??= new Set()).add(JSON.stringify(kernelLimits(lab, n, Id)));
  return limits;
}

/** All that swarmopt could leave behind in a lab, read by no code of the product. */
export async function footprint(lab) {
  const [services, nodes, configs, secrets] = await Promise.all(
    ["/services", "/nodes", "/configs", "/secrets"].map((path) => lab.api(1, "GET", path)),
  );
  const specs = (objects) => Object.fromEntries(objects.map(({ ID, Spec }) => [ID, Spec]));
  return {
    services: specs(services),
    rollbacksToAMove: services.filter(({ PreviousSpec }) => PreviousSpec?.Labels["swarmopt.moving"]).length,
    nodes: specs(nodes),
    configs: specs(configs),
    secrets: specs(secrets),
    cgroups: await limitsByService(lab),
  };
}
