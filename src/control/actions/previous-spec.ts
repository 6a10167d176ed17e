import { createCipheriv, createDecipheriv, createHash, randomBytes } from "node:crypto";
import { canonicalJson, digest, ownerSpec, type ServiceSpec } from "../../cluster/specs.js";
import { type StoredRecord, type StoredService, type Swarm, SwarmError, type SwarmState } from "../../cluster/swarm.js";

/**
 * Every update overwrites the spec that `docker service rollback` returns to, so it is copied first, into a Config whose
 * name ties it to the deploy that it precedes. The copy holds an environment, so it is encrypted with a key made from
 * that deploy's spec: only someone who has that whole spec can read it.
 */

const PREFIX = "swarmopt-previous-";
const CIPHER = "aes-256-gcm";

const recordName = ({ id, spec }: StoredService): string => `${PREFIX}${id}-${digest(ownerSpec(spec))}`;

function keyOf({ id, spec }: StoredService): Buffer {
  return createHash("sha256")
    .update(`${id} ${canonicalJson(ownerSpec(spec))}`)
    .digest();
}

function encrypt(service: StoredService, text: string): string {
  const nonce = randomBytes(12);
  const cipher = createCipheriv(CIPHER, keyOf(service), nonce);
  const body = Buffer.concat([cipher.update(text), cipher.final()]);
  return [CIPHER, ...[nonce, cipher.getAuthTag(), body].map((part) => part.toString("base64"))].join(" ");
}

/** Release 0.1.0 stored plain JSON. Undefined for a copy that is damaged. */
function decrypt(service: StoredService, data: string): string | undefined {
  if (!data.startsWith(CIPHER)) return data;
  const [, nonce, tag, body] = data.split(" ").map((part) => Buffer.from(part, "base64"));
  try {
    const decipher = createDecipheriv(CIPHER, keyOf(service), nonce!).setAuthTag(tag!);
    return Buffer.concat([decipher.update(body!), decipher.final()]).toString();
  } catch {
    return undefined;
  }
}

/** The deploy before the current one, while Swarm itself still has it. */
function swarmsPrevious({ spec, previousSpec }: StoredService): ServiceSpec | undefined {
  const previous = previousSpec && ownerSpec(previousSpec);
  return previous && digest(previous) !== digest(ownerSpec(spec)) ? previous : undefined;
}

export async function keepPreviousSpec(swarm: Swarm, service: StoredService): Promise<void> {
  const previous = swarmsPrevious(service);
  if (!previous) return;
  const [name, text] = [recordName(service), JSON.stringify(previous)];
  const kept = await swarm.records(`${PREFIX}${service.id}-`);
  const outdated = kept.filter((record) => record.name !== name || decrypt(service, record.data) !== text);
  for (const record of outdated) await swarm.removeRecord(record);
  if (outdated.length === kept.length) await swarm.createRecord(name, {}, encrypt(service, text));
}

export async function previousDeploy(swarm: Swarm, service: StoredService): Promise<ServiceSpec | undefined> {
  const previous = swarmsPrevious(service);
  if (previous) return previous;
  const [kept] = await swarm.records(recordName(service));
  const text = kept && decrypt(service, kept.data);
  return text === undefined ? undefined : (JSON.parse(text) as ServiceSpec);
}

/** The copies whose service has been removed or deployed again. */
export async function outdatedCopies(swarm: Swarm, { services }: SwarmState): Promise<StoredRecord[]> {
  const wanted = new Set(services.map(({ id, revision = "" }) => `${PREFIX}${id}-${revision.split("-")[0]}`));
  return (await swarm.records(PREFIX)).filter(({ name }) => !wanted.has(name));
}

/**
 * Removes the copies whose service is gone. It takes no lease, since a service's id never comes back. Behind a proxy that
 * forbids it, it does nothing.
 */
export async function removeOrphanedCopies(swarm: Swarm, { services }: SwarmState): Promise<void> {
  const present = new Set(services.map(({ id }) => id));
  try {
    for (const record of await swarm.records(PREFIX)) {
      const id = /^([0-9a-z]+)-[0-9a-f]{16}$/.exec(record.name.slice(PREFIX.length))?.[1];
      // The service may be newer than the state.
      if (id !== undefined && !present.has(id) && !(await swarm.service(id))) await swarm.removeRecord(record);
    }
  } catch (error) {
    if (!SwarmError.is(error, "forbidden")) throw error;
  }
}
