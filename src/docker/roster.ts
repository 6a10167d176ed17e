import type { LiveNode, LiveService } from "../cluster/swarm.js";
import type { DockerClient } from "./client.js";
import { liveNode, liveService } from "./live.js";
import { nodeSchema, parseList, serviceSchema } from "./schemas.js";

/** A swarm's services and nodes without its tasks: cheap enough to read every few seconds. */
export type Roster = { services: LiveService[]; nodes: LiveNode[] };

export async function readRoster(client: DockerClient): Promise<Roster> {
  const [services, nodes] = await Promise.all([client.get("/services"), client.get("/nodes")]);
  return {
    services: parseList(serviceSchema, services, "services").map((service) => liveService(service, [])),
    nodes: parseList(nodeSchema, nodes, "nodes").map(liveNode),
  };
}
