import { allocate } from "../../allocation/allocate.js";
import type { AlphaR } from "../../allocation/model.js";
import { byStation, type Scheme } from "./episode.js";

export function learned(model: AlphaR, lends = false): Scheme {
  return {
    lends,
    decide: ({ observation, past }) => {
      const allocation = allocate(observation, model);
      return byStation(past, (service) => allocation.get(service)!.amount);
    },
  };
}
