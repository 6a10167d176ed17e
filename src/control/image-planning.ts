import { hasDigest } from "../cluster/images.js";
import { imageVerdict } from "../cluster/likeness.js";
import type { Move } from "../cluster/plan.js";
import type { Snapshot } from "../cluster/snapshot.js";
import type { Controller } from "./controller.js";

/** Each further try asks about at least one more image. The mover asks again in any case. */
const MOST_TRIES = 3;

export type Planned = { snapshot: Snapshot; moves: readonly Move[] };

/** Asks the registries about a plan's images, and says whether their answers are what the plan took them for. */
async function imagesStand({ observer, settings }: Controller, { snapshot, moves }: Planned): Promise<boolean> {
  const verdictIn = ({ services }: Snapshot, { service, to }: Move): string =>
    imageVerdict(services.find(({ name }) => name === service) ?? {}, to);
  const byTag = new Set(snapshot.services.flatMap(({ name, image }) => (image && !hasDigest(image) ? name : [])));
  const open = moves.filter(({ service }) => byTag.has(service));
  if (open.length === 0) return true;
  const asked = await observer.observe(settings, { services: open.map(({ service }) => service), before: "plan" });
  return open.every((move) => verdictIn(asked.snapshot, move) === verdictIn(snapshot, move));
}

/** Runs `plan`, which observes the swarm for itself, and runs it again if a registry then has news of its images. */
export async function planWithImages<T extends Planned>(controller: Controller, plan: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    const planned = await plan();
    if (tries === MOST_TRIES || (await imagesStand(controller, planned))) return planned;
  }
}
