// The schemes that AlphaR's paper compares it with, and an oracle.
import { claimsOf } from "../../dist/allocation/claims.js";
import { eachResource } from "../../dist/allocation/types.js";
import { sum } from "../../dist/base/collections.js";
import { byStation } from "../../dist/simulation/latency/episode.js";
import { grossProduct, sumOverProducts } from "../../dist/simulation/latency/objectives.js";
import { optimise } from "../../dist/simulation/latency/optimise.js";
import { demandOf } from "../../dist/simulation/latency/world.js";

/** Knows the true demands, and the load of the interval to come. */
export function oracle(objective = grossProduct, rounds) {
  return { decide: ({ coming }) => optimise(coming, objective, rounds) };
}

export function fairSched() {
  return {
    decide: ({ past: { stations, world } }) =>
      stations.map(() => eachResource((resource) => world.budget[resource] / stations.length)),
  };
}

/** Equal weights, with idle capacity lent out. */
export function noLimits() {
  return { ...fairSched(), lends: true };
}

/** How much a service's queue adds to its load. Without it, one that is held back would never be seen to need more. */
const QUEUE_WEIGHT = 0.5;
/** The part of each budget that is split evenly, which keeps lightly loaded services from crawling. */
const BASE_PART = 0.12;
/** How much of the accumulated load carries into the next interval. */
const MEMORY_OF_LOAD = 0.5;

/** Use, with a hog's bounded as AlphaR bounds it, and raised by the queue. */
function loadOf({ secured, waiting = 0, traced }, resource) {
  return secured[resource] * (resource === "cpu" && traced ? 1 + QUEUE_WEIGHT * waiting : 1);
}

function currentLoads(observation) {
  const { claims } = claimsOf(observation);
  return new Map(claims.map((claim) => [claim.service, eachResource((resource) => loadOf(claim, resource))]));
}

function inProportion(moment, loads) {
  const totals = eachResource((resource) => sum([...loads.values()].map((load) => load[resource])));
  return byStation(moment, (service) =>
    eachResource((resource) => {
      const part = ((1 - BASE_PART) * loads.get(service)[resource]) / totals[resource] + BASE_PART / loads.size;
      return part * moment.world.budget[resource];
    }),
  );
}

export function curSched() {
  return { decide: ({ observation, past }) => inProportion(past, currentLoads(observation)) };
}

export function fullSched() {
  const accumulated = new Map();
  return {
    decide: ({ observation, past }) => {
      for (const [service, load] of currentLoads(observation)) {
        const before = accumulated.get(service) ?? load;
        const blend = (resource) => MEMORY_OF_LOAD * before[resource] + (1 - MEMORY_OF_LOAD) * load[resource];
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
function profiled({ past }, margin) {
  return { ...past, stations: past.stations.map((station) => ({ ...station, calls: station.calls * margin })) };
}

/** Makes the services' own response times, summed, as short as can be. It knows nothing of applications. */
export function partProfile() {
  const total = (times) => ({ value: -sum(times), slopes: times.map(() => -1) });
  return {
    decide: (episode) => {
      const moment = profiled(episode, PART_PROFILE_MARGIN);
      const stations = moment.stations.map((station) => ({ ...station, visits: Number(demandOf(station).cpu > 0) }));
      return optimise({ ...moment, stations }, total);
    },
  };
}

/** Makes the applications' response times, each over its SLO, as short in sum as can be. */
export function fullProfile() {
  const attainment = sumOverProducts((product) => -1 / product);
  return { decide: (episode) => optimise(profiled(episode, FULL_PROFILE_MARGIN), attainment) };
}

/** The paper's five, each made afresh for a run. */
export const BASELINES = {
  FairSched: fairSched,
  CurSched: curSched,
  FullSched: fullSched,
  PartProfile: partProfile,
  FullProfile: fullProfile,
};
