import { allocate } from "../../allocation/allocate.js";
import { claimsOf, type Claim } from "../../allocation/claims.js";
import type { AlphaR } from "../../allocation/model.js";
import { eachResource, type Observation, type Resource, type Resources } from "../../allocation/types.js";
import { sum } from "../../base/collections.js";
import { byStation, type Episode, type Scheme } from "./episode.js";
import { grossProduct, sumOverProducts } from "./objectives.js";
import { optimise, type Objective } from "./optimise.js";
import { demandOf, type Moment } from "./world.js";

export function learned(model: AlphaR, lends = false): Scheme {
  return {
    lends,
    decide: ({ observation, past }) => {
      const allocation = allocate(observation, model);
      return byStation(past, (service) => allocation.get(service)!.amount);
    },
  };
}

/** Knows the true demands, and the load of the interval to come. */
export function oracle(objective: Objective = grossProduct, rounds?: number): Scheme {
  return { decide: ({ coming }) => optimise(coming!, objective, rounds) };
}

export function fairSched(): Scheme {
  return {
    decide: ({ past: { stations, world } }) =>
      stations.map(() => eachResource((resource) => world.budget[resource] / stations.length)),
  };
}

/** Equal weights, with idle capacity lent out. */
export function noLimits(): Scheme {
  return { ...fairSched(), lends: true };
}

/** How much a service's queue adds to its load. Without it, one that is held back would never be seen to need more. */
const QUEUE_WEIGHT = 0.5;
/** The part of each budget that is split evenly, which keeps lightly loaded services from crawling. */
const BASE_PART = 0.12;
/** How much of the accumulated load carries into the next interval. */
const MEMORY_OF_LOAD = 0.5;

/** Use, with a hog's bounded as AlphaR bounds it, and raised by the queue. */
function loadOf({ secured, waiting = 0, traced }: Claim, resource: Resource): number {
  return secured[resource] * (resource === "cpu" && traced ? 1 + QUEUE_WEIGHT * waiting : 1);
}

function currentLoads(observation: Observation): Map<string, Resources> {
  const { claims } = claimsOf(observation);
  return new Map(claims.map((claim) => [claim.service, eachResource((resource) => loadOf(claim, resource))]));
}

function inProportion(moment: Moment, loads: ReadonlyMap<string, Resources>): Resources[] {
  const totals = eachResource((resource) => sum([...loads.values()].map((load) => load[resource])));
  return byStation(moment, (service) =>
    eachResource((resource) => {
      const part = ((1 - BASE_PART) * loads.get(service)![resource]) / totals[resource] + BASE_PART / loads.size;
      return part * moment.world.budget[resource];
    }),
  );
}

export function curSched(): Scheme {
  return { decide: ({ observation, past }) => inProportion(past, currentLoads(observation)) };
}

export function fullSched(): Scheme {
  const accumulated = new Map<string, Resources>();
  return {
    decide: ({ observation, past }) => {
      for (const [service, load] of currentLoads(observation)) {
        const before = accumulated.get(service) ?? load;
        const blend = (resource: Resource): number =>
          MEMORY_OF_LOAD * before[resource] + (1 - MEMORY_OF_LOAD) * load[resource];
        accumulated.set(service, eachResource(blend));
      }
      return inProportion(past, accumulated);
    },
  };
}

/** How much more load than they last saw the profiling schemes plan for. */
const PART_PROFILE_MARGIN = 1.3;
const FULL_PROFILE_MARGIN = 1.1;

/** A perfect profile of every service, at the call rates of the last interval times `margin`. */
function profiled({ past }: Episode, margin: number): Moment {
  return { ...past, stations: past.stations.map((station) => ({ ...station, calls: station.calls * margin })) };
}

/** Makes the services' own response times, summed, as short as can be. It knows nothing of applications. */
export function partProfile(): Scheme {
  const total: Objective = (times) => ({ value: -sum(times), slopes: times.map(() => -1) });
  return {
    decide: (episode) => {
      const moment = profiled(episode, PART_PROFILE_MARGIN);
      const stations = moment.stations.map((station) => ({ ...station, visits: Number(demandOf(station).cpu > 0) }));
      return optimise({ ...moment, stations }, total);
    },
  };
}

/** Makes the applications' response times, each over its SLO, as short in sum as can be. */
export function fullProfile(): Scheme {
  const attainment = sumOverProducts((product) => -1 / product);
  return { decide: (episode) => optimise(profiled(episode, FULL_PROFILE_MARGIN), attainment) };
}

/** The paper's five, each made afresh for a run. */
export const BASELINES: Record<string, () => Scheme> = {
  FairSched: fairSched,
  CurSched: curSched,
  FullSched: fullSched,
  PartProfile: partProfile,
  FullProfile: fullProfile,
};
