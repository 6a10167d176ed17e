import { mean, variance } from "../base/collections.js";

/** The mean score of each model on the same held-out cases. Higher is better. */
export type Contest = { cases: number; inUse: number; trained: number; won: boolean };

const STANDARD_ERRORS = 2;
const LEAST_LEAD = 1e-3;

/** A new model wins only by a lead that luck would seldom give it, case against case. */
export function judgeContest(inUse: readonly number[], trained: readonly number[]): Contest {
  const leads = trained.map((score, index) => score - inUse[index]!);
  const standardError = leads.length < 2 ? Infinity : Math.sqrt(variance(leads) / (leads.length - 1));
  const won = mean(leads) > Math.max(LEAST_LEAD, STANDARD_ERRORS * standardError);
  return { cases: leads.length, inUse: mean(inUse), trained: mean(trained), won };
}
