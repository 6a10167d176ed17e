import { REWARD_WEIGHTS } from "../../allocation/reward.js";
import { sum } from "../../base/collections.js";
import type { Objective } from "./optimise.js";

/** The sum over applications of some worth of each one's normalised product. */
export function sumOverProducts(worth: (product: number) => number): Objective {
  return (times, { world }) => {
    let value = 0;
    const slopes = times.map((time, application) => {
      const { slo } = world.applications[application]!;
      const now = worth(slo / time);
      value += now;
      return (worth(slo / (time * 1.00001)) - now) / (time * 0.00001);
    });
    return { value, slopes };
  };
}

export const grossProduct = sumOverProducts((product) => product);

/** Over what range of the product's logarithm the step of eq. 4 is spread, to give it a slope. */
const STEP_WIDTH = 0.2;
/** Past this product, an application that is far inside its SLO gains only logarithmically. */
const AMPLE = 4;
/** Eq. 4 is flat near zero, so it would write off an overloaded application. A logarithm never does. */
const FAIRNESS = 0.3;
/** Eq. 4 counts applications. This weight, an application, counts requests too, by the logarithm of their mean time. */
const HASTE = 0.7;

const smoothReward = sumOverProducts((product) => {
  const { met, missed } = REWARD_WEIGHTS;
  const weight = missed + (met - missed) / (1 + product ** (-1 / STEP_WIDTH));
  const counted = product > AMPLE ? AMPLE * (1 + Math.log(product / AMPLE)) : product;
  return weight * counted + FAIRNESS * Math.log(product);
});

/** Eq. 4, as AlphaR is trained on it. */
export const shapedReward: Objective = (times, moment) => {
  const { value, slopes } = smoothReward(times, moment);
  const rates = moment.rates.map(sum);
  const inFlight = sum(rates.map((rate, application) => rate * times[application]!));
  const weight = HASTE * rates.filter((rate) => rate > 0).length;
  return {
    value: value - weight * Math.log(inFlight / sum(rates)),
    slopes: slopes.map((slope, application) => slope - (weight * rates[application]!) / inFlight),
  };
};
