import { groupBy } from "../../base/collections.js";
import { isImageId, isOnLoopback, listedTag, type RegistryAnswer, shortDigest } from "../../cluster/images.js";
import { IMAGE_VERDICTS, type ImageCheck, type ImageVerdict } from "../../cluster/snapshot.js";
import type { LocalImage } from "../../protocol/report.js";

/**
 * What each node would run for an image without a digest. An engine pulls the tag before it starts a task; if that
 * fails it runs its own image of that tag, and if it has none it rejects the task.
 */

export type Build = Pick<LocalImage, "id" | "digests">;

export type ImageEvidence = {
  image: string;
  /** What each replica runs, where an agent has seen it. */
  running: readonly (Build | undefined)[];
  /** Each node's image of that name: null if it has none, and undefined if no agent has said. */
  local: ReadonlyMap<string, Build | null | undefined>;
  /** Absent until a move is in view. */
  answer?: RegistryAnswer;
};

const CAUSES = {
  agent: "not every node has an agent that reports its images",
  denied: "its registry does not answer without credentials",
  unreachable: "its registry cannot be reached",
  loopback: "its registry is on each node's own loopback",
};

/** The builds of one image for several platforms have different ids and one digest. */
function isSame(a: Build, b: Build): boolean {
  return a.id === b.id || a.digests.some((digest) => b.digests.includes(digest));
}

type Judge = { verdictOf: (local: Build | null | undefined) => ImageVerdict; cause: string };

function judgeFor({ image, running, answer }: ImageEvidence): Judge | undefined {
  const seen = running.filter((build) => build !== undefined);
  const sure = seen.length === running.length ? "same" : "unknown";
  const differs = (local: Build | null | undefined): boolean =>
    Boolean(local && seen.some((each) => !isSame(each, local)));
  const byOwnImage: Judge["verdictOf"] = (local) =>
    differs(local) ? "other" : local === null ? "missing" : local ? sure : "unknown";
  const cause = CAUSES.agent;
  if (seen.some((build) => !isSame(build, seen[0]!))) return { verdictOf: () => "other", cause };

  if (answer?.kind === "found") {
    if (seen.length > 0 && !seen.some(({ digests }) => digests.includes(answer.digest)))
      return { verdictOf: () => "other", cause };
    if (!isOnLoopback(image)) return { verdictOf: () => sure, cause };
    return { verdictOf: (local) => (local ? byOwnImage(local) : "unknown"), cause: CAUSES.loopback };
  }
  // What runs has never been in a registry, so the pull failed where it started, and would on another node too.
  const isLocalBuild = seen.length > 0 && seen.every(({ digests }) => digests.length === 0);
  if (isLocalBuild || isImageId(image) || answer?.kind === "absent") return { verdictOf: byOwnImage, cause };
  if (!answer) return seen.length === running.length ? undefined : { verdictOf: () => "unknown", cause };
  // Swarm may hold credentials that it does not show, and a worker may reach what this manager cannot.
  const cannotPull = answer.kind === "unreachable";
  return {
    verdictOf: (local) => (differs(local) ? "other" : local === null && cannotPull ? "missing" : "unknown"),
    cause: seen.length === running.length ? CAUSES[answer.kind] : cause,
  };
}

/** Undefined while only the registry can tell, which is asked before any move. */
export function checkImage(evidence: ImageEvidence): ImageCheck | undefined {
  const judge = evidence.running.length > 0 ? judgeFor(evidence) : undefined;
  if (!judge) return undefined;
  const verdicts = [...evidence.local].map(([id, local]) => [id, judge.verdictOf(local)] as const);
  const groups = groupBy(verdicts, ([, verdict]) => verdict);
  const size = (verdict: ImageVerdict): number => groups.get(verdict)?.length ?? 0;
  const usual = IMAGE_VERDICTS.reduce((most, verdict) => (size(verdict) > size(most) ? verdict : most));
  return {
    usual,
    nodes: Object.fromEntries(verdicts.filter(([, verdict]) => verdict !== usual)),
    cause: size("unknown") > 0 ? judge.cause : undefined,
  };
}

/** A node's images by tag and by id. */
export function indexImages(images: readonly LocalImage[]): Map<string, Build> {
  return new Map(images.flatMap((image) => [image.id, ...image.tags].map((name) => [name, image])));
}

/** The key of a service's image in that index. */
export function imageKey(image: string): string {
  return isImageId(image) ? shortDigest(image) : listedTag(image);
}
