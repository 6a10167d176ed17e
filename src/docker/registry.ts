import { z } from "zod";
import { UserError } from "../base/errors.js";
import { isPlainReference, type RegistryAnswer, shortDigest } from "../cluster/images.js";
import { SwarmError } from "../cluster/swarm.js";
import type { DockerClient } from "./client.js";

export const distributionSchema = z.object({ Descriptor: z.object({ digest: z.string() }) });

/** What a tag stands for now. The engine asks, so its mirrors, proxies and certificates count as they do for a pull. */
export async function askRegistry(client: DockerClient, image: string): Promise<RegistryAnswer> {
  if (!isPlainReference(image)) return { kind: "unreachable" };
  try {
    const found = distributionSchema.safeParse(await client.get(`/distribution/${image}/json`)).data;
    return found ? { kind: "found", digest: shortDigest(found.Descriptor.digest) } : { kind: "unreachable" };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    if (/(manifest|name) unknown/i.test(error.message)) return { kind: "absent" };
    const isDenied = SwarmError.is(error, "forbidden") || /denied|unauthorized|no basic auth/i.test(error.message);
    return { kind: isDenied ? "denied" : "unreachable" };
  }
}
