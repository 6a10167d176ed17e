import { z } from "zod";
import { own } from "../base/collections.js";
import { UserError } from "../base/errors.js";
import { isKeyOf, label, labelValue } from "./labels.js";
import type { Labels } from "./snapshot.js";
import { parseLabel } from "./specs.js";
import { type LiveService, type StoredRecord, type Swarm, SwarmError } from "./swarm.js";

/** What `swarmopt set` keeps: one Config in Swarm's store, by service name, so that it outlasts the service. */

export const SETTINGS_RECORD = "swarmopt-settings";
export const STATE_LABEL = "swarmopt.state";

/** `over` is the service's own label of that key when the value was set. */
const entriesSchema = z.record(z.string(), z.looseObject({ value: z.string(), over: z.string().optional() }));
const storedSchema = z.record(z.string(), entriesSchema);

/** One service's settings, by key. */
export type StoredEntries = z.infer<typeof entriesSchema>;
/** By service name in lower case, since Swarm's names ignore case. */
export type StoredSettings = z.infer<typeof storedSchema>;

type Records = Pick<Swarm, "records">;

/** `record` is absent until the first `set`. */
export async function readStoredSettings(swarm: Records): Promise<{ stored: StoredSettings; record?: StoredRecord }> {
  const record = (await swarm.records(SETTINGS_RECORD)).find(({ name }) => name === SETTINGS_RECORD);
  // A user may keep a file of their own under this name.
  if (!record || !(STATE_LABEL in record.labels)) return { stored: {}, record };
  const stored = parseLabel(storedSchema, record.labels[STATE_LABEL]);
  if (stored) return { stored, record };
  throw new UserError(
    `The config ${SETTINGS_RECORD}, which holds what \`swarmopt set\` stored, was not written by this release. Upgrade, or note what \`docker config inspect ${SETTINGS_RECORD}\` shows, remove the config and set them again.`,
  );
}

export const SETTINGS_HIDDEN =
  "A proxy forbids reading Swarm's configs, so this leaves out what `swarmopt set` stored, and nothing can move. Allow /configs.";

/** Undefined behind a proxy that hides configs. Nothing can move there, since the lease is a config too. */
export async function visibleSettings(swarm: Records): Promise<StoredSettings | undefined> {
  try {
    return (await readStoredSettings(swarm)).stored;
  } catch (error) {
    if (SwarmError.is(error, "forbidden")) return undefined;
    throw error;
  }
}

export function entriesFor(stored: StoredSettings, service: string): StoredEntries {
  return own(stored, service.toLowerCase()) ?? {};
}

/** Whoever deploys `move=never` or `enable=false` expects the service to stay, whatever was set before that. */
export function yieldsToLabel(key: string, { over }: StoredEntries[string], labels: Labels): boolean {
  if (key !== "move" && key !== "enable") return false;
  const [text, value] = [label({ labels }, key), labelValue({ labels }, key)];
  return text !== undefined && text !== over && (value === undefined || value === false || value === "never");
}

/** The services with their stored settings written into `labels`, so that every reader of a label sees them. */
export function withStoredSettings(services: readonly LiveService[], stored: StoredSettings = {}): LiveService[] {
  return services.map((service) => {
    const specLabels = service.specLabels ?? service.labels;
    const set = Object.entries(entriesFor(stored, service.name)).filter(
      ([key, entry]) => !yieldsToLabel(key, entry, specLabels),
    );
    if (set.length === 0 && !service.specLabels) return service;
    const kept = Object.entries(specLabels).filter(([key]) => !set.some(([name]) => isKeyOf(name, key)));
    const added = set.map(([key, { value }]): [string, string] => [`swarmopt.${key}`, value]);
    return { ...service, labels: Object.fromEntries([...kept, ...added]), specLabels };
  });
}
