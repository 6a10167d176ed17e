import { UserError } from "../../base/errors.js";
import type { LiveNode } from "../../cluster/swarm.js";
import { AgentService } from "../../docker/agent-service.js";
import type { DockerClient } from "../../docker/client.js";
import { readEngineFacts } from "../../docker/local-engine.js";
import { DockerSwarm } from "../../docker/swarm.js";

/** The address at which agents look for a manager's daemon. */
export function hostOf({ manager }: LiveNode): string | undefined {
  return manager?.address.replace(/^\[?(.*?)\]?:\d+$/, "$1");
}

/** The managers that should take this node's token. After `install` each daemon has its own, and most managers run none. */
export async function managersToTry(client: DockerClient): Promise<string[]> {
  const { nodeId, managers } = await readEngineFacts(client);
  try {
    if (!(await new AgentService(client).read())?.tokens.has(nodeId)) return managers;
    const nodes = await new DockerSwarm(client).nodes();
    return nodes.flatMap((node) => (node.id === nodeId && hostOf(node)) || []);
  } catch (error) {
    // A worker may not ask.
    if (error instanceof UserError) return managers;
    throw error;
  }
}
