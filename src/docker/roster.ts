import { z } from "zod";
import { visibleSettings, withStoredSettings } from "../cluster/stored-settings.js";
import type { LiveNode, LiveService } from "../cluster/swarm.js";
import { isOwnService } from "../protocol/agent-service.js";
import type { DockerClient } from "./client.js";
import { liveNodes, liveService } from "./live.js";
import { nodeSchema, parse, parseList, serviceSchema } from "./schemas.js";
import { DockerSwarm } from "./swarm.js";

/** A swarm's services and nodes without its tasks: cheap enough to read every few seconds. */
export type Roster = { services: LiveService[]; nodes: LiveNode[] };

const versionedSchema = z.looseObject({ ID: z.string(), Version: z.object({ Index: z.number() }) });

const lastParsed = new WeakMap<DockerClient, Map<string, LiveService>>();

/** It parses only the services that have changed since the last read through `client`. */
export async function readRoster(client: DockerClient): Promise<Roster> {
  const [services, nodes, stored] = await Promise.all([
    client.get("/services"),
    client.get("/nodes"),
    visibleSettings(new DockerSwarm(client)),
  ]);
  const known = lastParsed.get(client);
  const parsed = new Map<string, LiveService>();
  for (const service of parseList(versionedSchema, services, "services")) {
    const key = `${service.ID} ${service.Version.Index}`;
    parsed.set(key, known?.get(key) ?? liveService(parse(serviceSchema, service, "service"), []));
  }
  lastParsed.set(client, parsed);
  return {
    services: withStoredSettings(
      [...parsed.values()].filter(({ labels }) => !isOwnService(labels)),
      stored,
    ),
    nodes: liveNodes(parseList(nodeSchema, nodes, "nodes")),
  };
}
