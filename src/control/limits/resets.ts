import { z } from "zod";
import { UserError } from "../../base/errors.js";
import { parseLabel } from "../../cluster/specs.js";
import { type StoredRecord, type Swarm, SwarmError } from "../../cluster/swarm.js";

/** `limits reset` is kept in Swarm's store, so that every manager's daemon honours it, after a restart too. */

export const RESETS_RECORD = "swarmopt-limits";
const STATE_LABEL = "swarmopt.state";
const ATTEMPTS = 5;

/** By service id, a digest of the limits that were reset. A service that asks for others gets them. */
export type Resets = { services: Record<string, string>; revision: number };

const servicesSchema = z.record(z.string(), z.string());

async function find(swarm: Swarm): Promise<StoredRecord | undefined> {
  return (await swarm.records(RESETS_RECORD)).find(({ name }) => name === RESETS_RECORD);
}

function resetsIn(record: StoredRecord | undefined): Resets {
  const services = parseLabel(servicesSchema, record ? record.labels[STATE_LABEL] : "{}");
  if (services) return { services, revision: record?.version ?? 0 };
  throw new UserError(
    `The config ${RESETS_RECORD} was not written by this release of swarmopt. Upgrade, or run \`docker config rm ${RESETS_RECORD}\`.`,
  );
}

export async function readResets(swarm: Swarm): Promise<Resets> {
  return resetsIn(await find(swarm));
}

/** Writes nothing if `edit` changes nothing. */
export async function changeResets(
  swarm: Swarm,
  edit: (services: Resets["services"]) => Resets["services"],
): Promise<Resets> {
  for (let attempt = 1; ; attempt++) {
    const record = await find(swarm);
    const resets = resetsIn(record);
    const state = JSON.stringify(edit(resets.services));
    if (state === JSON.stringify(resets.services)) return resets;
    try {
      if (record) await swarm.updateRecord(record, { ...record.labels, [STATE_LABEL]: state });
      else await swarm.createRecord(RESETS_RECORD, { [STATE_LABEL]: state }, "Managed by swarmopt.\n");
      return await readResets(swarm);
    } catch (error) {
      if (attempt === ATTEMPTS || !SwarmError.is(error, "conflict")) throw error;
    }
  }
}
