import { z } from "zod";
import { UserError } from "../base/errors.js";
import { hasDigest, isImageId, isPlainReference } from "../cluster/images.js";
import { type JobApi, type JobObject, type JobPart, type LogQuery, SwarmError } from "../cluster/swarm.js";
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

  /**
   * It follows the log even of a task that has ended. Once a node's link has been cut, the manager may take it for
   * absent until its engine restarts, and then ends at once any request that does not follow.
   */
  async output(taskId: string, { tail, last, timeoutMs }: LogQuery): Promise<string> {
    const [lines, signal] = [[] as string[], AbortSignal.timeout(timeoutMs)];
    const query = { stdout: 1, follow: 1, tail };
    try {
      for await (const line of this.docker.lines(`/tasks/${encodeURIComponent(taskId)}/logs`, query, signal)) {
        lines.push(line);
        if (line.includes(last)) break;
      }
    } catch (error) {
      if (!signal.aborted && !(error instanceof UserError)) throw error;
    }
    return lines.join("\n");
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
