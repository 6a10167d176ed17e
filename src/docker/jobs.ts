import { z } from "zod";
import { UserError } from "../base/errors.js";
import { hasDigest, isImageId, isPlainReference } from "../cluster/images.js";
import { type JobApi, type JobObject, type JobPart, SwarmError } from "../cluster/swarm.js";
import { JOB_LABEL } from "../protocol/job.js";
import type { DockerClient } from "./client.js";
import { distributionSchema } from "./registry.js";
import { parse, parseList } from "./schemas.js";

const labels = z.record(z.string(), z.string());
// Networks are the engine's objects, and the others Swarm's, so they name their fields differently.
const createdSchema = z.union([z.object({ ID: z.string() }), z.object({ Id: z.string() })]);
const listedSchema = z.union([
  z.object({ ID: z.string(), Spec: z.object({ Labels: labels }) }),
  z.object({ Id: z.string(), Labels: labels }),
]);

export class DockerJobs implements JobApi {
  constructor(private readonly docker: DockerClient) {}

  async create(part: JobPart, spec: object): Promise<string> {
    const created = parse(createdSchema, await this.docker.post(`/${part}/create`, {}, spec), "answer");
    return "ID" in created ? created.ID : created.Id;
  }

  async list(part: JobPart): Promise<JobObject[]> {
    const found = await this.docker.get(`/${part}`, { filters: { label: [JOB_LABEL] } });
    return parseList(listedSchema, found, part).map((each) =>
      "ID" in each
        ? { id: each.ID, owner: each.Spec.Labels[JOB_LABEL]! }
        : { id: each.Id, owner: each.Labels[JOB_LABEL]! },
    );
  }

  async remove(part: JobPart, id: string): Promise<void> {
    try {
      await this.docker.delete(`/${part}/${encodeURIComponent(id)}`);
    } catch (error) {
      if (!SwarmError.is(error, "missing")) throw error;
    }
  }

  /** Docker puts a few bytes of its own before each line. */
  async output(taskId: string, tail: number | "all"): Promise<string> {
    const log = await this.docker.get(`/tasks/${encodeURIComponent(taskId)}/logs`, { stdout: 1, stderr: 1, tail });
    return Buffer.isBuffer(log) ? log.toString("latin1") : "";
  }

  async resolve(image: string): Promise<string> {
    if (hasDigest(image) || isImageId(image) || !isPlainReference(image)) return image;
    try {
      const found = distributionSchema.safeParse(await this.docker.get(`/distribution/${image}/json`)).data;
      return found ? `${image}@${found.Descriptor.digest}` : image;
    } catch (error) {
      if (error instanceof UserError) return image;
      throw error;
    }
  }
}
