import { z } from "zod";
import { validate } from "../base/validate.js";
import { shortDigest } from "../cluster/images.js";
import { type Report, REPORT_LIMITS } from "../protocol/report.js";
import type { DockerClient } from "./client.js";
import { networkStorageOf } from "./network-volumes.js";

/** What an engine would find by name: its images and volumes. A list that is too long to send whole is left out. */

const names = z.array(z.string()).nullish();
const imagesSchema = z.array(z.object({ Id: z.string(), RepoTags: names, RepoDigests: names }));
const volumesSchema = z.object({
  Volumes: z.array(z.object({ Name: z.string(), Options: z.record(z.string(), z.string()).nullish() })).nullish(),
});

const CURE = "Check DOCKER_HOST.";
const ANONYMOUS = /^[\da-f]{64}$/;

const real = (entries: string[] | null | undefined): string[] =>
  (entries ?? []).filter((entry) => !entry.startsWith("<none>"));

/** Those with a tag, and those that containers run. */
export async function listImages(client: DockerClient, running: ReadonlySet<string>): Promise<Report["images"]> {
  const images = validate(imagesSchema, await client.get("/images/json"), "Docker's list of images", CURE)
    .map(({ Id, RepoTags, RepoDigests }) => ({
      id: shortDigest(Id),
      tags: real(RepoTags),
      digests: [...new Set(real(RepoDigests).map(shortDigest))],
    }))
    .filter(({ id, tags }) => tags.length > 0 || running.has(id));
  const isTooLong = (list: unknown[]): boolean => list.length > REPORT_LIMITS.images;
  return isTooLong(images) ||
    isTooLong(images.flatMap(({ tags, digests }) => (tags.length > digests.length ? tags : digests)))
    ? undefined
    : images;
}

/** The local driver's named ones. Without the filter, the engine would ask every volume plugin. */
export async function listVolumes(client: DockerClient): Promise<Report["volumes"]> {
  const answer = await client.get("/volumes", { filters: { driver: ["local"] } });
  const volumes = (validate(volumesSchema, answer, "Docker's list of volumes", CURE).Volumes ?? [])
    .filter(({ Name }) => !ANONYMOUS.test(Name))
    .map(({ Name, Options }) => ({ name: Name, storage: networkStorageOf(Options) }));
  return volumes.length > REPORT_LIMITS.volumes ? undefined : volumes;
}
