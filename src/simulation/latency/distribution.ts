import { sum } from "../../base/collections.js";
import { INTERVAL } from "./queue.js";

/** The response times of one kind of request: `least`, plus a gamma variable that gives this mean and variance. */
export type Responses = { rate: number; least: number; mean: number; variance: number };

/** Within 0.0002 of the standard normal's. */
function normalShareBelow(z: number): number {
  return 1 / (1 + Math.exp(-1.5976 * z - 0.070566 * z ** 3));
}

/** By Wilson and Hilferty: the cube root of a gamma variable is close to normal. */
function shareBelow({ least, mean, variance }: Responses, time: number): number {
  if (variance <= 0 || mean <= least) return Number(time >= mean);
  if (time <= least) return 0;
  const spread = Math.min(0.5, variance / (9 * (mean - least) ** 2));
  return normalShareBelow((Math.cbrt((time - least) / (mean - least)) - 1 + spread) / Math.sqrt(spread));
}

/** Over all requests. None counts as longer than the interval. */
export function meanResponse(all: readonly Responses[]): number {
  return sum(all.map(({ rate, mean }) => rate * Math.min(INTERVAL, mean))) / sum(all.map(({ rate }) => rate));
}

export function responsePercentile(all: readonly Responses[], rank: number): number {
  const wanted = (rank / 100) * sum(all.map(({ rate }) => rate));
  let [low, high] = [1e-3, INTERVAL];
  while (high / low > 1.0005) {
    const middle = Math.sqrt(low * high);
    if (all.reduce((below, each) => below + each.rate * shareBelow(each, middle), 0) < wanted) low = middle;
    else high = middle;
  }
  return high;
}
