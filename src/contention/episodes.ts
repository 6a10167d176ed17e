import { groupBy } from "../base/collections.js";
import { HOUR } from "../base/units.js";
import type { Symptom } from "./slowdown.js";

/** Turns what each look finds into beginnings and ends that are worth telling, so that nothing flaps. */

export type Topic = "neighbour" | "own-limit";

/** Times are in milliseconds. One that has ended is kept for a while, in case it comes back. */
export type Episode = {
  topic: Topic;
  service: string;
  nodeId: string;
  since: number;
  lastSeen: number;
  /** For how long each cause that has not been told has been seen. */
  pending: Record<string, number>;
  /** The causes that have been told. Empty before it begins, and after it ends. */
  told: string[];
  /** How often it has ended. Each time, it takes twice as long to end again. */
  endings: number;
};

/** `episodes` is by topic and service. */
export type Episodes = { at: number; episodes: Record<string, Episode> };

/** In agents' intervals: for how long a slowdown must show before it is told, and be gone before its end is. */
const INTERVALS = { begin: 3, end: 12 };
const LONGEST_QUIET = HOUR;
const REMEMBERED = 2 * HOUR;

export type Look = {
  at: number;
  interval: number;
  /** The most time that this look may stand for. */
  window: number;
  /** The worst first. */
  symptoms: readonly Symptom[];
  /** Whether nothing can be known of an episode now, since its node does not report. */
  isUnknown: (episode: Episode) => boolean;
};

export const topicOf = ({ cause }: Symptom): Topic => (cause === "own-limit" ? "own-limit" : "neighbour");

const causeOf = ({ resource, cause, by }: Symptom): string => `${resource} ${cause} ${by[0]?.service ?? ""}`;

/** Brings `state` up to date. A cause that joins an episode begins too, once. */
export function advance(state: Episodes, look: Look): { began: Symptom[]; ended: Episode[] } {
  const { at, interval } = look;
  const elapsed = Math.max(0, Math.min(at - state.at, look.window));
  const [began, ended]: [Symptom[], Episode[]] = [[], []];
  state.at = at;
  // A service that has outgrown its node has neither a neighbour nor a limit to tell of.
  const serious = look.symptoms.filter(({ minor, cause }) => !minor && cause !== "own-load");
  for (const [key, symptoms] of groupBy(serious, (symptom) => `${topicOf(symptom)} ${symptom.service}`)) {
    const { service, nodeId } = symptoms[0]!;
    const fresh = { topic: topicOf(symptoms[0]!), service, nodeId, since: at, pending: {}, told: [], endings: 0 };
    const episode = (state.episodes[key] ??= { ...fresh, lastSeen: at });
    if (episode.told.length + Object.keys(episode.pending).length === 0) episode.since = at;
    Object.assign(episode, { nodeId, lastSeen: at });
    for (const [cause, [symptom]] of groupBy(symptoms, causeOf)) {
      if (episode.told.includes(cause)) continue;
      // The first look that finds it says nothing of how long it has lasted.
      episode.pending[cause] = (episode.pending[cause] ?? -elapsed) + elapsed;
      if (episode.pending[cause] < INTERVALS.begin * interval) continue;
      delete episode.pending[cause];
      episode.told.push(cause);
      began.push(symptom!);
    }
  }
  for (const [key, episode] of Object.entries(state.episodes)) {
    // A clock that was set back must not keep an episode open.
    episode.lastSeen = Math.min(episode.lastSeen, at);
    const quiet = at - episode.lastSeen;
    if (quiet < Math.min(LONGEST_QUIET, INTERVALS.end * interval * 2 ** episode.endings)) continue;
    if (episode.told.length > 0) {
      if (look.isUnknown(episode)) continue;
      ended.push({ ...episode });
      episode.endings++;
    }
    Object.assign(episode, { told: [], pending: {} });
    if (episode.endings === 0 || quiet > REMEMBERED) delete state.episodes[key];
  }
  return { began, ended };
}
