import { sum } from "../base/collections.js";
import { constant, type Tensor } from "../learning/tensor.js";
import { measured, type Claim, type Claims } from "./claims.js";
import { DEFAULT_SLO, isTraced } from "./reward.js";
import { eachResource, RESOURCES, type Observation, type ObservedApplication, type Resources } from "./types.js";

export const FEATURE_COUNTS = { vertex: 22, edge: 4, application: 20 };

/** The bipartite graphs of all applications, as one. Vertices are in the order of the claims. */
export type Graph = {
  vertices: Tensor;
  applicationOf: Int32Array;
  applications: Tensor;
  edges: Tensor;
  /** The two ends of each edge. */
  apiOf: Int32Array;
  functionOf: Int32Array;
};

/** Features are logarithms of ratios, held within ±2, so that one model fits any size of cluster and any units. */
function logRatio(value: number, to: number): number {
  if (!(value > 0)) return -2;
  return to > 0 ? Math.max(-2, Math.min(2, Math.log(value / to) / 3)) : 2;
}

/** 0 when idle, 0.5 at nine tenths of its allocation, and 1 when it uses all of it. */
function tightness({ use, allocation }: Claim, resource: keyof Resources): number {
  if (!allocation || use[resource] === 0) return 0;
  return -Math.log10(Math.max(0.01, 1 - use[resource] / measured(allocation[resource]))) / 2;
}

/** What the services of one application, or of all, add up to. */
type Totals = { count: number; use: Resources; rootUse: Resources; allocated: Resources; inFlight: number };

/** By Little's law. */
function requestsInFlight(application: ObservedApplication): number {
  return isTraced(application) ? (requestRate(application) * measured(application.response!.mean)) / 1000 : 0;
}

function requestRate({ apis }: ObservedApplication): number {
  return sum(apis.map(({ requestsPerSecond }) => measured(requestsPerSecond)));
}

function totalsOf(claims: readonly Claim[], inFlight: number): Totals {
  const total = (amount: (claim: Claim) => number): number => claims.reduce((all, claim) => all + amount(claim), 0);
  return {
    count: claims.length,
    use: eachResource((resource) => total(({ use }) => use[resource])),
    // Queues are shortest when headroom goes by the square root of use.
    rootUse: eachResource((resource) => total(({ use }) => Math.sqrt(use[resource]))),
    allocated: eachResource((resource) =>
      total(({ use, allocation }) => measured((allocation?.[resource] ?? 0) - use[resource])),
    ),
    inFlight,
  };
}

function applicationFeatures(
  application: ObservedApplication,
  own: Totals,
  all: Totals,
  headroom: Resources,
): number[] {
  const traced = isTraced(application);
  const slo = application.slo ?? DEFAULT_SLO;
  const allowedInFlight = (requestRate(application) * slo) / 1000;
  const ifTraced = (value: number): number => (traced ? value : 0);
  const cpuHeadroom = (headroom.cpu * own.rootUse.cpu) / all.rootUse.cpu;
  return [
    Number(traced),
    Number(own.count === 1),
    logRatio(own.count, 10),
    ifTraced(2 * logRatio(slo, application.response?.mean ?? 0)),
    ifTraced(2 * logRatio(own.use.cpu, allowedInFlight)),
    ifTraced(2 * logRatio(own.use.cpu, own.inFlight)),
    ifTraced(2 * logRatio(own.rootUse.cpu ** 2, allowedInFlight * cpuHeadroom)),
    ifTraced(logRatio(own.inFlight * all.rootUse.cpu, all.inFlight * own.rootUse.cpu)),
    ifTraced(logRatio(own.inFlight, all.inFlight)),
    logRatio(own.allocated.cpu, cpuHeadroom),
    logRatio(own.allocated.disk * all.rootUse.disk, headroom.disk * own.rootUse.disk),
    2 * logRatio(own.use.cpu, cpuHeadroom),
    logRatio(own.use.cpu, own.count / 4),
    logRatio(own.rootUse.cpu, all.rootUse.cpu / 4),
    logRatio(own.rootUse.disk, all.rootUse.disk / 4),
    logRatio(headroom.cpu, all.count / 4),
    2 * logRatio(headroom.cpu, all.rootUse.cpu),
    ...RESOURCES.map((resource) => logRatio(headroom[resource], all.use[resource])),
  ];
}

type Traffic = { api: boolean; calls: number; time: number };

function vertexFeatures(claim: Claim, traffic: Traffic, own: Totals, all: Totals, headroom: Resources): number[] {
  const { use, secured, allocation, traced } = claim;
  const features = [
    Number(traffic.api),
    Number(allocation !== undefined),
    Number(claim.waiting !== undefined),
    Math.min(1, measured(claim.waiting)),
    logRatio(use.cpu, 0.25),
    Math.min(2, use.cpu / 2),
    traced ? logRatio(traffic.calls, 50) : 0,
    traced ? logRatio((traffic.calls * traffic.time) / 1000, own.inFlight / 4) : 0,
    traced ? logRatio((traffic.calls * traffic.time) / 1000, use.cpu * 4) : 0,
    traced ? logRatio(use.cpu, own.inFlight / 20) : 0,
  ];
  for (const resource of RESOURCES) {
    const evenHeadroom = headroom[resource] / all.count;
    features.push(
      logRatio(use[resource], own.use[resource] / own.count),
      logRatio(use[resource], evenHeadroom),
      tightness(claim, resource),
      use[resource] > secured[resource] ? 1 - secured[resource] / use[resource] : 0,
    );
  }
  return features;
}

function trafficOf({ apis, functions }: ObservedApplication): Traffic[] {
  return [
    ...apis.map((api) => ({ api: true, calls: measured(api.requestsPerSecond), time: measured(api.response?.mean) })),
    ...functions.map((each) => ({
      api: false,
      calls: measured(each.callsPerSecond),
      time: measured(each.response?.mean),
    })),
  ];
}

function edgeFeatures(calls: number, time: number, api: Traffic, called: Traffic): number[] {
  return [
    logRatio(calls, api.calls),
    logRatio(calls, called.calls),
    time > 0 ? logRatio(calls * time, (api.calls * api.time) / 4) : 0,
    Number(time > 0),
  ];
}

export function graphOf({ applications }: Observation, { claims, headroom }: Claims): Graph {
  const all = totalsOf(claims, sum(applications.map(requestsInFlight)));
  const vertices = constant(claims.length, FEATURE_COUNTS.vertex);
  const applicationRows = constant(applications.length, FEATURE_COUNTS.application);
  const [edgeRows, apiOf, functionOf]: [number[], number[], number[]] = [[], [], []];
  let first = 0;
  applications.forEach((application, index) => {
    const traffic = trafficOf(application);
    const members = claims.slice(first, first + traffic.length);
    const own = totalsOf(members, requestsInFlight(application));
    applicationRows.data.set(applicationFeatures(application, own, all, headroom), index * applicationRows.cols);
    members.forEach((claim, at) =>
      vertices.data.set(vertexFeatures(claim, traffic[at]!, own, all, headroom), (first + at) * vertices.cols),
    );
    const positions = new Map(members.map(({ service }, at) => [service, at]));
    for (const edge of application.edges) {
      const [from, to] = [positions.get(edge.api), positions.get(edge.function)];
      if (from === undefined || to === undefined) continue;
      apiOf.push(first + from);
      functionOf.push(first + to);
      edgeRows.push(
        ...edgeFeatures(measured(edge.callsPerSecond), measured(edge.meanTime), traffic[from]!, traffic[to]!),
      );
    }
    first += members.length;
  });
  return {
    vertices,
    applicationOf: Int32Array.from(claims, ({ application }) => application),
    applications: applicationRows,
    edges: constant(apiOf.length, FEATURE_COUNTS.edge, edgeRows),
    apiOf: Int32Array.from(apiOf),
    functionOf: Int32Array.from(functionOf),
  };
}
