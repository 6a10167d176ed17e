import { sum } from "../base/collections.js";
import { allocate } from "./allocate.js";
import type { AlphaR } from "./model.js";
import { isTraced, normalisedProduct, rewardSeen } from "./reward.js";
import type { Allocation, Observation } from "./types.js";

/** Leanings are added to a logit: a step is 28% more headroom, and the bound 2.7 times as much. */
const STEP = 0.25;
const MOST_LEANING = 1;
/** What is left of a leaning after each interval in which its application met its SLO with room to spare. */
const FADING = 0.9;
const ROOM_TO_SPARE = 1.2;
/** A trial says nothing when the load moved by more than this meanwhile. */
const STEADY_LOAD = 0.15;
const FAILURES_ALLOWED = 3;
const RESTING_INTERVALS = 30;

type Trial = { application: string; before: number; reward: number; load: number };

/** What `learn` did, for the record. */
export type Adjustment = { kind: "none" | "fell back" } | { kind: "trying" | "kept" | "undone"; application: string };

function loadOf({ applications }: Observation): number {
  return sum(applications.filter(isTraced).flatMap(({ apis }) => apis.map((api) => api.requestsPerSecond)));
}

/**
 * The guarded online adjustment. It learns one bounded bias for each application in the budget policy's last layer,
 * and never touches the loaded weights. It experiments only while a stated SLO is missed, on one application at a
 * time, and keeps a step only if the reward rose. After three failures in a row it drops all that it has learned,
 * and rests.
 */
export class OnlineAlphaR {
  private readonly learned = new Map<string, number>();
  private trial: Trial | undefined;
  private failures = 0;
  private resting = 0;

  constructor(private readonly model: AlphaR) {}

  /** By application name. Empty means that decisions are the loaded model's own. */
  get leanings(): ReadonlyMap<string, number> {
    return this.learned;
  }

  allocate(observation: Observation): Allocation {
    return allocate(observation, this.model, this.learned);
  }

  /** Call once an interval, before `allocate`, with what was seen under the last decision. */
  learn(observation: Observation, reward = rewardSeen(observation)): Adjustment {
    this.fade(observation);
    if (this.trial) return this.judge(this.trial, reward, loadOf(observation));
    if (this.resting > 0) {
      this.resting--;
      return { kind: "none" };
    }
    const application = this.neediest(observation);
    if (application === undefined) return { kind: "none" };
    const before = this.learned.get(application) ?? 0;
    this.trial = { application, before, reward, load: loadOf(observation) };
    this.learned.set(application, Math.min(MOST_LEANING, before + STEP));
    return { kind: "trying", application };
  }

  /** Back to the loaded weights, as when a change had to be undone. */
  fallBack(): void {
    this.learned.clear();
    this.trial = undefined;
    this.failures = 0;
    this.resting = RESTING_INTERVALS;
  }

  private neediest({ applications }: Observation): string | undefined {
    return applications
      .filter(({ name, slo }) => slo !== undefined && (this.learned.get(name) ?? 0) < MOST_LEANING)
      .map((application) => ({ name: application.name, product: normalisedProduct(application) ?? 1 }))
      .filter(({ product }) => product < 1)
      .sort((a, b) => a.product - b.product)[0]?.name;
  }

  private judge({ application, before, ...then }: Trial, reward: number, load: number): Adjustment {
    this.trial = undefined;
    const steady = Math.abs(load - then.load) <= STEADY_LOAD * then.load;
    if (steady && reward > then.reward) {
      this.failures = 0;
      return { kind: "kept", application };
    }
    if (before > 0) this.learned.set(application, before);
    else this.learned.delete(application);
    if (steady && ++this.failures >= FAILURES_ALLOWED) {
      this.fallBack();
      return { kind: "fell back" };
    }
    return { kind: "undone", application };
  }

  private fade({ applications }: Observation): void {
    const products = new Map(applications.map((application) => [application.name, normalisedProduct(application)]));
    for (const [name, leaning] of this.learned) {
      const faded = (products.get(name) ?? Infinity) >= ROOM_TO_SPARE ? leaning * FADING : leaning;
      if (faded < STEP / 10) this.learned.delete(name);
      else this.learned.set(name, faded);
    }
  }
}
