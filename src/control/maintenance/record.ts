import { z } from "zod";
import { UserError } from "../../base/errors.js";
import { parseLabel } from "../../cluster/specs.js";
import { type Swarm, SwarmError } from "../../cluster/swarm.js";
import type { Versioned } from "../actions/records.js";

/** The progress of maintenance, in one Config, so that any manager can go on. It never holds the user's command. */

const rebootSchema = z.object({
  /** The node's `updatedAt`, and the leader, when the command began. */
  updatedAt: z.number(),
  leader: z.string().optional(),
  /** swarmopt worked through this node, and so may have ended with it. */
  isLocal: z.boolean(),
  waitDown: z.number(),
  stayUp: z.number(),
});

const entrySchema = z.object({
  nodeId: z.string(),
  hostname: z.string(),
  since: z.number(),
  /** `command` has begun, with no known result. In `reboot` it has succeeded, and the node has yet to prove that it is back. */
  phase: z.enum(["leaving", "drained", "command", "reboot", "refill"]),
  /** The operator had drained it before, so it stays drained afterwards. */
  wasDrained: z.boolean(),
  /** How many replicas of each service it ran, by service id. */
  replicas: z.record(z.string(), z.number()),
  /** The ids of the services that are not expected to have all their replicas afterwards. */
  excused: z.array(z.string()),
  /** The services that took their data to another node, by name, and that node's hostname. */
  dataMoves: z.array(z.object({ service: z.string(), to: z.string() })),
  reboot: rebootSchema.optional(),
  /** The token of a runner that has not finished with the node. */
  owner: z.string().optional(),
  /** Why that runner gave up. */
  stopped: z.string().optional(),
});

const runSchema = z.object({
  startedAt: z.number(),
  /** The ids of the nodes on which the command has succeeded. */
  done: z.array(z.string()),
  /** The ids of the services that lacked replicas before the run, or that it stopped for good. */
  excused: z.array(z.string()),
});

/** The one process at work. It writes `aliveAt` every few seconds. */
const runnerSchema = z.object({ token: z.string(), hostname: z.string(), pid: z.int(), aliveAt: z.number() });

const maintenanceSchema = z.object({
  runner: runnerSchema.optional(),
  /** An unfinished `maintain --all`. */
  run: runSchema.optional(),
  nodes: z.array(entrySchema).default([]),
});

export type Reboot = z.infer<typeof rebootSchema>;
/** One node in maintenance. */
export type Entry = z.infer<typeof entrySchema>;
export type Runner = z.infer<typeof runnerSchema>;
export type Maintenance = z.infer<typeof maintenanceSchema>;

const NAME = "swarmopt-maintenance";
const STATE_LABEL = "swarmopt.state";

export async function readVersioned(swarm: Swarm): Promise<Versioned<Maintenance>> {
  const record = (await swarm.records(NAME)).find(({ name }) => name === NAME);
  const value = parseLabel(maintenanceSchema, record ? record.labels[STATE_LABEL] : "{}");
  if (value) return { value, record };
  throw new UserError(
    `The config ${NAME} was not written by this release of swarmopt. Upgrade, or run \`docker config rm ${NAME}\` and look for drained nodes in \`docker node ls\`.`,
  );
}

/** Behind a proxy that hides configs there is none, since no maintenance can run there. */
export async function readMaintenance(swarm: Swarm): Promise<Maintenance> {
  try {
    return (await readVersioned(swarm)).value;
  } catch (error) {
    if (SwarmError.is(error, "forbidden")) return { nodes: [] };
    throw error;
  }
}

/** Fails with a conflict if anyone has written since `seen`. With nothing left to remember, the Config goes. */
export async function writeMaintenance(swarm: Swarm, seen: Versioned<Maintenance>, value: Maintenance): Promise<void> {
  const labels = { [STATE_LABEL]: JSON.stringify(value) };
  if (!value.runner && !value.run && value.nodes.length === 0) {
    if (seen.record) await swarm.removeRecord(seen.record);
  } else if (seen.record) await swarm.updateRecord(seen.record, labels);
  else await swarm.createRecord(NAME, labels, "Managed by swarmopt. Its state is in the labels.\n");
}

export function entryOf({ nodes }: Maintenance, nodeId: string): Entry | undefined {
  return nodes.find((entry) => entry.nodeId === nodeId);
}

/** The command has succeeded on the node, so no resumed run repeats it there. */
export function withCommandDone(state: Maintenance, nodeId: string, phase: "reboot" | "refill"): Maintenance {
  const { run, nodes } = state;
  return {
    ...state,
    run: run && { ...run, done: [...new Set([...run.done, nodeId])] },
    nodes: nodes.map((entry) => (entry.nodeId === nodeId ? { ...entry, phase } : entry)),
  };
}
