import { z } from "zod";
import type { Copied, CopyProgress } from "../../../protocol/job.js";
import { olderCopySchema } from "../../data/guards.js";
import { type Job, Jobs } from "../../data/jobs.js";
import { carriedSchema } from "../../data/record.js";
import type { Run } from "../action.js";

const end = z.object({ id: z.string(), hostname: z.string(), imageId: z.string() });

export const details = z.object({
  service: z.string(),
  from: end,
  to: end,
  image: z.string(),
  /** `spec` is the digest of the owner's spec, by which a deploy shows. */
  services: z.array(z.object({ id: z.string(), service: z.string(), replicas: z.int(), spec: z.string() })),
  images: z.array(z.object({ image: z.string(), fingerprint: z.string().optional() })),
  carried: z.array(carriedSchema.extend({ bytes: z.number() })),
  olderCopies: z.array(olderCopySchema),
  /** The nodes that were found without a guard, whatever the record says. */
  unguarded: z.array(z.string()),
  /** The sources that were not kept before, and are released again if the move is undone. */
  newlyKept: z.array(z.string()),
  stopMs: z.number(),
  expectedDowntimeMs: z.number(),
  /** From `closing` on, the source may be closed. Only after `committed` may the target be opened. */
  phase: z.enum(["copying", "closing", "committed"]),
});
export type Details = z.infer<typeof details>;

export type DataMoveProgress =
  { stage: "preparing" | "stopping" | "starting" | "undoing" | "tidying" } | ({ stage: "copying" } & CopyProgress);

export type DataMoveOptions = {
  bytesPerSecond?: number;
  /** It gives up, before it stops the service, if it expects to take longer. */
  maxDowntimeMs?: number;
  /** Asked just before the service is stopped, for a reason not to. */
  objection?: () => Promise<string | undefined>;
  onProgress?: (progress: DataMoveProgress) => void;
};

/** `isAborted` marks an ending that someone asked for, which is no sign that such moves fail. */
export type Setback = { reason: string; isAborted?: boolean };

export type Notes = DataMoveOptions & {
  jobs?: Jobs;
  copiers?: { sender: Job; receiver: Job };
  setback?: Setback;
  stoppedAt?: number;
  downtimeMs?: number;
  copied?: Copied;
  /** Why a service does not run now that the move is over. */
  notRunning?: string;
  /** The node with the only usable copy has been removed from the swarm. */
  isStranded?: boolean;
};

export type DataMove = Run<Details> & Notes;

export function jobsOf(run: DataMove): Jobs {
  return (run.jobs ??= new Jobs(run.swarm, run.journal.id, run.journal.image, run.lease));
}

export async function enter(run: DataMove, phase: Details["phase"]): Promise<void> {
  await run.lease.setJournal({ ...run.journal, phase });
  run.journal.phase = phase;
}
