import { digest, ownerSpec, type ServiceSpec } from "../../cluster/specs.js";
import type { StoredRecord, StoredService, Swarm, SwarmState } from "../../cluster/swarm.js";

/**
 * Every update overwrites the spec that `docker service rollback` returns to, so it is copied first. The copy holds an
 * environment. It goes in a Config's data, where only those can read it who could read the service, and never in a
 * label, which listings show. Its name ties it to the deploy that it precedes.
 */

const PREFIX = "swarmopt-previous-";
const recordName = ({ id, spec }: StoredService): string => `${PREFIX}${id}-${digest(ownerSpec(spec))}`;

/** The deploy before the current one, while Swarm itself still has it. */
function swarmsPrevious({ spec, previousSpec }: StoredService): ServiceSpec | undefined {
  const previous = previousSpec && ownerSpec(previousSpec);
  return previous && digest(previous) !== digest(ownerSpec(spec)) ? previous : undefined;
}

export async function keepPreviousSpec(swarm: Swarm, service: StoredService): Promise<void> {
  const previous = swarmsPrevious(service);
  if (!previous) return;
  const [name, data] = [recordName(service), JSON.stringify(previous)];
  const kept = await swarm.records(`${PREFIX}${service.id}-`);
  const outdated = kept.filter((record) => record.name !== name || record.data !== data);
  for (const record of outdated) await swarm.removeRecord(record);
  if (outdated.length === kept.length) await swarm.createRecord(name, {}, data);
}

export async function previousDeploy(swarm: Swarm, service: StoredService): Promise<ServiceSpec | undefined> {
  const previous = swarmsPrevious(service);
  if (previous) return previous;
  const [kept] = await swarm.records(recordName(service));
  return kept && (JSON.parse(kept.data) as ServiceSpec);
}

/** The copies whose service has been removed or deployed again. */
export async function outdatedCopies(swarm: Swarm, { services }: SwarmState): Promise<StoredRecord[]> {
  const wanted = new Set(services.map(({ id, revision = "" }) => `${PREFIX}${id}-${revision.split("-")[0]}`));
  return (await swarm.records(PREFIX)).filter(({ name }) => !wanted.has(name));
}
