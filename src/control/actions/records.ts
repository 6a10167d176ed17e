import { z } from "zod";
import { UserError } from "../../base/errors.js";
import { parseLabel } from "../../cluster/specs.js";
import type { StoredRecord, Swarm } from "../../cluster/swarm.js";

/** What swarmopt keeps in Swarm's store, each as JSON in a label of one Config. */

const holderSchema = z.object({
  /** Tells one taking of the lease from every other. */
  token: z.string(),
  actor: z.string(),
  hostname: z.string(),
  /** Equal for two processes that can see each other's ids. */
  processSpace: z.string(),
  pid: z.int().positive(),
  since: z.number(),
});

/** The part of a journal that all kinds of action share. The rest is kept as it is, and read by its kind. */
const journalSchema = z.looseObject({
  id: z.string(),
  // Release 0.1.0 journalled only moves, and named neither.
  kind: z.string().default("move"),
  version: z.int().default(1),
  startedAt: z.number(),
  /** What it acts on. */
  service: z.string().optional(),
  hostname: z.string().optional(),
  /** For an action whose writes must not pass for a deploy: the owner's spec as it was found, and when they deployed it. */
  serviceId: z.string().optional(),
  revision: z.string().optional(),
  deployedAt: z.number().optional(),
});

const pastMoveSchema = z.object({
  id: z.string(),
  service: z.string(),
  serviceId: z.string(),
  from: z.string(),
  to: z.string(),
  at: z.number(),
  ok: z.boolean(),
  /** Ended by a signal or a deploy, and so no sign that moves of this service fail. */
  aborted: z.boolean().optional(),
  /** Why it failed. */
  message: z.string().optional(),
});

const serviceNoteSchema = z.object({
  serviceId: z.string(),
  revision: z.string(),
  deployedAt: z.number(),
  /** The serving tasks that a move created, with the ports that the service had then. */
  moved: z.array(z.object({ taskId: z.string(), portsDigest: z.string().optional() })),
  /** When Swarm created a replacement for a task that no move had asked it to replace. */
  wrongTaskAt: z.number().optional(),
});

const leaseSchema = z.object({ holder: holderSchema.optional(), journal: journalSchema.optional() });
const historySchema = z.object({
  moves: z.array(pastMoveSchema).default([]),
  services: z.array(serviceNoteSchema).default([]),
});

const pauseSchema = z.object({
  by: z.string(),
  at: z.number(),
  until: z.number().optional(),
  reason: z.string().optional(),
});
/** `forgiven` is the last move before the latest `resume`. */
const switchSchema = z.object({ pause: pauseSchema.optional(), forgiven: z.string().optional() });

export type Pause = z.infer<typeof pauseSchema>;
export type Holder = z.infer<typeof holderSchema>;
export type Journal = z.infer<typeof journalSchema>;
export type PastMove = z.infer<typeof pastMoveSchema>;
export type ServiceNote = z.infer<typeof serviceNoteSchema>;
export type LeaseState = z.infer<typeof leaseSchema>;

/** As "move of shop_web". */
export function describeAction({ kind, service, hostname }: Journal): string {
  return `${kind} of ${service ?? hostname}`;
}

const STATE_LABEL = "swarmopt.state";

/** A value as read, with the version that a write must name. `record` is absent until the first write. */
export type Versioned<T> = { value: T; record?: StoredRecord };

export class Register<T> {
  constructor(
    private readonly name: string,
    private readonly schema: z.ZodType<T>,
  ) {}

  async read(swarm: Swarm): Promise<Versioned<T>> {
    const record = (await swarm.records(this.name)).find(({ name }) => name === this.name);
    const value = parseLabel(this.schema, record ? record.labels[STATE_LABEL] : "{}");
    if (value !== undefined) return { value, record };
    throw new UserError(
      `The config ${this.name} was not written by this release of swarmopt. Upgrade, or run \`docker config rm ${this.name}\` and then \`swarmopt recover\`.`,
    );
  }

  /** Fails with a conflict if anyone has written since `seen`. */
  async write(swarm: Swarm, seen: Versioned<T>, value: T): Promise<void> {
    const labels = { ...seen.record?.labels, [STATE_LABEL]: JSON.stringify(value) };
    if (seen.record) await swarm.updateRecord(seen.record, labels);
    else await swarm.createRecord(this.name, labels, "Managed by swarmopt. Its state is in the labels.\n");
  }
}

/** The journal shares a record with the lease, so that only the holder can write it. */
export const leaseRegister = new Register("swarmopt-lease", leaseSchema);
export const historyRegister = new Register("swarmopt-history", historySchema);
export const pauseRegister = new Register("swarmopt-pause", switchSchema);
