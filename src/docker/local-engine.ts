import { z } from "zod";
import { UserError } from "../base/errors.js";
import { validate } from "../base/validate.js";
import type { DockerClient } from "./client.js";

/** What any engine, a worker's too, knows about its own node. */
export type EngineFacts = {
  nodeId: string;
  hostname: string;
  kernel: string;
  cpu: number;
  memory: number;
  dataRoot: string;
  /** The managers' addresses, without a port. */
  managers: string[];
};

const infoSchema = z.object({
  Name: z.string(),
  KernelVersion: z.string(),
  NCPU: z.number(),
  MemTotal: z.number(),
  DockerRootDir: z.string(),
  Swarm: z.object({
    NodeID: z.string(),
    LocalNodeState: z.string(),
    RemoteManagers: z.array(z.object({ Addr: z.string() })).nullish(),
  }),
});

const NO_NODE: Record<string, string> = {
  locked: 'This swarm is locked. Run "docker swarm unlock".',
  pending: "This node is still joining its swarm. Check that it can reach a manager.",
};

export async function readEngineFacts(client: DockerClient): Promise<EngineFacts> {
  const info = validate(infoSchema, await client.get("/info"), "Docker's description of itself", "Check DOCKER_HOST.");
  if (info.Swarm.NodeID === "")
    throw new UserError(
      NO_NODE[info.Swarm.LocalNodeState] ??
        'This engine is not part of a swarm. Run "docker swarm init" or "docker swarm join".',
    );
  return {
    nodeId: info.Swarm.NodeID,
    hostname: info.Name,
    kernel: info.KernelVersion,
    cpu: info.NCPU,
    memory: info.MemTotal,
    dataRoot: info.DockerRootDir,
    managers: (info.Swarm.RemoteManagers ?? []).map(({ Addr }) => Addr.replace(/:\d+$/, "").replace(/^\[|\]$/g, "")),
  };
}
