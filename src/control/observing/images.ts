import { HOUR, SECOND } from "../../base/units.js";
import { hasDigest, isImageId } from "../../cluster/images.js";
import type { ImageCheck } from "../../cluster/snapshot.js";
import type { LiveService, SwarmReader, SwarmState } from "../../cluster/swarm.js";
import { type DatedAnswer, readRegistryAnswers, saveRegistryAnswer } from "../../store/images.js";
import type { NodeFacts } from "../../store/samples.js";
import type { Store } from "../../store/store.js";
import { checkImage, imageKey, indexImages } from "./image-check.js";
import type { PlacedTask } from "../load/planning.js";

/** Which services' registries to ask. A plan does with an older answer than a move. */
export type RegistryQuery = { services: readonly string[]; before: "plan" | "move" };

const ANSWER_LASTS = { plan: HOUR, move: 10 * SECOND };

/** An answer from before a task started may be about the image that it replaced. */
function isCurrent(dated: DatedAnswer | undefined, tasks: readonly { createdAt: number }[], since: number): boolean {
  return dated !== undefined && dated.at >= since && tasks.every(({ createdAt }) => createdAt <= dated.at);
}

/** What registries have said. Docker Hub counts each question as a pull, so one is asked only for a move in view. */
export class RegistryAnswers {
  private readonly asked = new Map<string, DatedAnswer>();

  constructor(
    private readonly swarm: SwarmReader,
    private readonly store: Store,
  ) {}

  /** By image. */
  async read(state: SwarmState, query?: RegistryQuery): Promise<Map<string, DatedAnswer>> {
    const oldest = Date.now() - ANSWER_LASTS.plan;
    const known = readRegistryAnswers(this.store.database, oldest);
    for (const [image, dated] of this.asked)
      if (dated.at < oldest) this.asked.delete(image);
      else if (dated.at > (known.get(image)?.at ?? 0)) known.set(image, dated);
    if (!query) return known;
    const due = state.services.flatMap(({ id, name, image }) => {
      if (!query.services.includes(name) || image === undefined || hasDigest(image) || isImageId(image)) return [];
      const tasks = state.tasks.filter(({ serviceId }) => serviceId === id);
      return isCurrent(known.get(image), tasks, Date.now() - ANSWER_LASTS[query.before]) ? [] : image;
    });
    await Promise.all(Array.from(new Set(due), async (image) => known.set(image, await this.ask(image, oldest))));
    return known;
  }

  private async ask(image: string, oldest: number): Promise<DatedAnswer> {
    const dated = { answer: await this.swarm.askRegistry(image), at: Date.now() };
    this.asked.set(image, dated);
    try {
      saveRegistryAnswer(this.store.database, image, dated, oldest);
    } catch {
      // A dry run's store is read-only, and the answer is only asked for again.
    }
    return dated;
  }
}

/** Gives a service's `imageCheck`. `fresh` are the facts of the nodes that have reported lately. */
export function imageChecker(
  { nodes }: SwarmState,
  fresh: ReadonlyMap<string, NodeFacts>,
  answers: ReadonlyMap<string, DatedAnswer>,
): (service: LiveService, tasks: readonly PlacedTask[]) => ImageCheck | undefined {
  const indexes = new Map([...fresh].map(([id, { images }]) => [id, images && indexImages(images)]));
  const imageIds = new Map(
    [...fresh.values()].flatMap(({ containers }) => containers.map((each) => [each.taskId, each.imageId])),
  );
  const checks = new Map<string, ImageCheck | undefined>();
  return ({ image, mode }, tasks) => {
    if (mode !== "replicated" || image === undefined || hasDigest(image)) return undefined;
    const running = [...new Set(tasks.map(({ id, nodeId }) => indexes.get(nodeId)?.get(imageIds.get(id) ?? "")))];
    const answer = isCurrent(answers.get(image), tasks, 0) ? answers.get(image)!.answer : undefined;
    const key = JSON.stringify([
      image,
      answer,
      [...new Set(running.map((build) => `${build?.id} ${build?.digests.join()}`))].sort(),
    ]);
    if (!checks.has(key)) {
      const name = imageKey(image);
      const local = new Map(nodes.map(({ id }) => [id, indexes.get(id) && (indexes.get(id)!.get(name) ?? null)]));
      checks.set(key, checkImage({ image, running, local, answer }));
    }
    return checks.get(key);
  };
}
