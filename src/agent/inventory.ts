import type { DockerClient } from "../docker/client.js";
import { listImages, listVolumes } from "../docker/local-inventory.js";
import type { ContainerFacts, Report } from "../protocol/report.js";

/** Listing costs the engine more than a sample does. */
const SAMPLES_PER_LISTING = 3;

/** Follows the node's images and volumes, from which a manager tells what a task would find here. */
export class Inventory {
  facts: Pick<Report, "images" | "volumes"> = {};
  private age = Infinity;
  private running = new Set<string>();

  constructor(private readonly client: DockerClient) {}

  /** Called once a sample. A list that cannot be read, as behind a socket proxy, is reported as unknown. */
  async refresh(containers: readonly ContainerFacts[]): Promise<void> {
    const running = new Set(containers.flatMap(({ imageId }) => imageId ?? []));
    if (++this.age < SAMPLES_PER_LISTING && [...running].every((id) => this.running.has(id))) return;
    [this.age, this.running] = [0, running];
    const [images, volumes] = await Promise.all([
      listImages(this.client, running).catch(() => undefined),
      listVolumes(this.client).catch(() => undefined),
    ]);
    this.facts = { images, volumes };
  }
}
