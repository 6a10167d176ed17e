import { gaMoca } from "./ga-moca.js";
import { atRandom, greedy, leastLoad, multiopt, spread } from "./rules.js";

/** What the benchmarks compare the methods with. Each obeys the gate and the budget, and never makes the goal worse. */
export const BASELINES = {
  spread,
  greedy,
  random: atRandom,
  "least-load": leastLoad,
  multiopt,
  "ga-moca": gaMoca,
};
