import { z } from "zod";
import type { LiveNode, LiveService } from "../cluster/swarm.js";
import type { DockerClient } from "./client.js";
import { liveNode, liveService } from "./live.js";
import { nodeSchema, parse, parseList, serviceSchema } from "./schemas.js";

/** A swarm's services and nodes without its tasks: cheap enough to read every few seconds. */
export type Roster = { services: LiveService[]; nodes: LiveNode[] };

const versionedSchema = z.looseObject({ ID: z.string(), Version: z.object({ Index: z.number() }) });

/** Each read parses only the services that have changed since the one before. */
export function rosterReader(client: DockerClient): () => Promise<Roster> {
  let parsed = new Map<string, LiveService>();
  return async () => {
    const [services, nodes] = await Promise.all([client.get("/services"), client.get("/nodes")]);
    const entries = parseList(versionedSchema, services, "services").map((service): [string, LiveService] => {
      const key = `${service.ID} ${service.Version.Index}`;
      return [key, parsed.get(key) ?? liveService(parse(serviceSchema, service, "service"), [])];
    });
    parsed = new Map(entries);
    return { services: [...parsed.values()], nodes: parseList(nodeSchema, nodes, "nodes").map(liveNode) };
  };
}
