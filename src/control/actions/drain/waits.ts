import { z } from "zod";
import { UserError } from "../../../base/errors.js";
import type { Mount } from "../../../cluster/snapshot.js";
import { digest, parseLabel } from "../../../cluster/specs.js";
import { type StoredRecord, type Swarm, SwarmError } from "../../../cluster/swarm.js";
import { tieSchema } from "../../../cluster/tie.js";
import type { Lease } from "../lease.js";
import { persist } from "../../retry.js";

/** The record of a tie, a Config for each service. It is written before the tie, and outlasts a deploy that drops it. */

const waitSchema = tieSchema.extend({
  serviceId: z.string(),
  /** How many replicas wait for each drained node. It is empty if they can start on another node with the same data. */
  awaited: z.record(z.string(), z.number()),
  /** When its newest task before the drain was created, by the managers' clock. */
  since: z.number(),
  /** The mounts that hold the data, as `mountKey` gives them. */
  mounts: z.array(z.string()),
  /** Tasks that Swarm would replace if the tie were taken out. */
  outdated: z.array(z.string()).optional(),
});
export type Wait = z.infer<typeof waitSchema>;

export const WAIT_PREFIX = "swarmopt-wait-";
const STATE_LABEL = "swarmopt.state";

export const mountKey = ({ type, source, driver, shared }: Mount): string => digest({ type, source, driver, shared });

/** The label of the nodes with a service's data, where there are several. */
export const dataLabel = (serviceId: string): string => `swarmopt-data.${serviceId}`;

function waitIn({ name, labels }: StoredRecord): Wait {
  const wait = parseLabel(waitSchema, labels[STATE_LABEL]);
  if (wait) return wait;
  throw new UserError(
    `The config ${name} was not written by this release of swarmopt. Upgrade, or run \`docker config rm ${name}\` and then \`swarmopt recover\`.`,
  );
}

/** Behind a proxy that hides configs there are none, since no drain can run there. */
export async function readWaits(swarm: Swarm): Promise<Wait[]> {
  try {
    return (await swarm.records(WAIT_PREFIX)).map(waitIn);
  } catch (error) {
    if (SwarmError.is(error, "forbidden")) return [];
    throw error;
  }
}

export function saveWait(swarm: Swarm, lease: Lease, wait: Wait): Promise<void> {
  const [name, labels] = [WAIT_PREFIX + wait.serviceId, { [STATE_LABEL]: JSON.stringify(wait) }];
  return persist(async () => {
    const [record] = await swarm.records(name);
    await lease.renew();
    if (record) await swarm.updateRecord(record, labels);
    else await swarm.createRecord(name, labels, "Managed by swarmopt. Its state is in the labels.\n");
  });
}

export function removeWait(swarm: Swarm, lease: Lease, serviceId: string): Promise<void> {
  return persist(async () => {
    const [record] = await swarm.records(WAIT_PREFIX + serviceId);
    await lease.renew();
    if (record) await swarm.removeRecord(record);
  });
}
