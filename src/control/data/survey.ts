import { z } from "zod";
import { SECOND } from "../../base/units.js";
import type { LiveNode } from "../../cluster/swarm.js";
import type { Sighting, Survey } from "../../protocol/job.js";
import { JOB_TIME, JobError, type Jobs, onEach, runsJobs, whyNoJobs } from "./jobs.js";

/** What the nodes really have, as only a job on each can tell. */

const labels = z.record(z.string(), z.string());
const surveySchema: z.ZodType<Survey> = z.object({
  imageId: z.string(),
  sightings: z.array(
    z.object({
      source: z.string(),
      presence: z.enum(["absent", "guard", "closed", "empty", "data", "options", "file"]),
      labels,
      storage: labels.optional(),
      users: z.array(z.object({ container: z.string(), serviceId: z.string().optional() })),
      size: z
        .object({ bytes: z.number(), files: z.number(), recentBytes: z.number(), modifiedAt: z.number() })
        .optional(),
      room: z.object({ freeBytes: z.number(), totalBytes: z.number(), freeFiles: z.number().optional() }).optional(),
      fault: z.string().optional(),
    }),
  ),
  copies: z.array(
    z.object({
      id: z.string(),
      source: z.string(),
      cause: z.enum(["moved", "set-aside"]),
      at: z.number(),
      path: z.string(),
      labels,
      bytes: z.number().optional(),
    }),
  ),
  tasks: z.array(
    z.object({
      serviceId: z.string(),
      fingerprint: z.string().optional(),
      anonymous: z.array(z.string()),
      healthDelayMs: z.number(),
    }),
  ),
  images: labels,
});

export type SurveyRequest = { sources: string[]; measure: string[]; images?: string[]; measureSeconds?: number };

export class Surveys {
  constructor(
    private readonly answers: ReadonlyMap<string, Survey | JobError>,
    private readonly nodes: readonly LiveNode[],
  ) {}

  of(nodeId: string): Survey | undefined {
    const answer = this.answers.get(nodeId);
    return answer instanceof JobError ? undefined : answer;
  }

  sighting(nodeId: string, source: string): Sighting | undefined {
    return this.of(nodeId)?.sightings.find((each) => each.source === source);
  }

  /** The nodes on which it has a folder that a task could mount. */
  holders(source: string): { node: LiveNode; sighting: Sighting }[] {
    return this.nodes.flatMap((node) => {
      const sighting = this.sighting(node.id, source);
      return sighting && ["data", "empty"].includes(sighting.presence) ? { node, sighting } : [];
    });
  }

  /** A clause that names the node, if nothing is known of it. */
  whyUnknown(node: LiveNode): string | undefined {
    const answer = this.answers.get(node.id);
    if (answer) return answer instanceof JobError ? answer.message : undefined;
    return `on ${node.hostname}, no job can run, since ${whyNoJobs(node) ?? "it is not ready"}`;
  }

  get unknown(): { node: LiveNode; reason: string }[] {
    return this.nodes.flatMap((node) => {
      const reason = this.whyUnknown(node);
      return reason === undefined ? [] : { node, reason };
    });
  }
}

export async function surveyNodes(
  jobs: Jobs,
  nodes: readonly LiveNode[],
  { images = [], measureSeconds = 60, ...sources }: SurveyRequest,
  signal?: AbortSignal,
): Promise<Surveys> {
  const order = { do: "survey", ...sources, images, measureSeconds } as const;
  const options = { timeoutMs: JOB_TIME + measureSeconds * SECOND, signal };
  return new Surveys(
    await onEach(nodes.filter(runsJobs), (node) => jobs.ask(node, order, surveySchema, options)),
    nodes,
  );
}
