import { z } from "zod";
import { validate } from "../base/validate.js";
import type { DockerClient } from "./client.js";

const count = z.number().min(0).nullish();
/** Which parts an engine fills depends on its system and cgroup version, and on whether the container still runs. */
function part<Shape extends z.ZodRawShape>(shape: Shape): z.ZodOptional<z.ZodNullable<z.ZodObject<Shape>>> {
  return z.object(shape).nullish();
}

export const statsSchema = z.object({
  read: z.string(),
  num_procs: count,
  cpu_stats: part({
    cpu_usage: part({ total_usage: count }),
    throttling_data: part({ periods: count, throttled_periods: count }),
  }),
  memory_stats: part({
    usage: count,
    privateworkingset: count,
    stats: part({ inactive_file: count, total_inactive_file: count }),
  }),
  blkio_stats: part({
    io_service_bytes_recursive: z
      .array(z.object({ major: count, minor: count, op: z.string(), value: z.number() }))
      .nullish(),
  }),
  storage_stats: part({ read_size_bytes: count, write_size_bytes: count }),
  networks: z.record(z.string(), z.object({ rx_bytes: count, tx_bytes: count })).nullish(),
});

export type ContainerStats = z.output<typeof statsSchema>;

/** One reading of a container's counters, or undefined if the container is gone. */
export async function readStats(client: DockerClient, containerId: string): Promise<ContainerStats | undefined> {
  const answer = await client.find(`/containers/${containerId}/stats`, { stream: false, "one-shot": true });
  // The body is empty if the container is removed while the engine waits for its reading.
  if (!answer || Buffer.isBuffer(answer)) return undefined;
  return validate(statsSchema, answer, "Docker's stats for a container", "Check DOCKER_HOST.");
}
