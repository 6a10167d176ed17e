import { mean, sum } from "../base/collections.js";
import { servicesOf } from "../cluster/application.js";
import { constant, type Tensor } from "../learning/tensor.js";
import { measured, NOT_RUNNING, type Surroundings, surroundingsOf } from "./surroundings.js";
import { isTimed, type Observation, type ObservedApplication } from "./types.js";

/** The order of features is part of a model file: see `migrate.ts` before changing it. */
export const FEATURE_COUNTS = { vertex: 21, edge: 4, application: 18 };

/** Milliseconds. The paper allows a standard value for want of a stated one, and cites Nielsen's tenth of a second. */
const DEFAULT_SLO = 100;
const MIB = 1024 ** 2;

/** The bipartite graphs of all applications, as one. */
export type Graph = {
  /** The name of each vertex. */
  services: string[];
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

function requestRate({ apis }: ObservedApplication): number {
  return sum(apis.map(({ requestsPerSecond }) => measured(requestsPerSecond)));
}

/** By Little's law. */
function requestsInFlight(application: ObservedApplication): number {
  return isTimed(application) ? (requestRate(application) * measured(application.response!.mean)) / 1000 : 0;
}

/** The part of its goal that a request spends computing. Unlike a response time, no target changes it. */
function urgencyOf(application: ObservedApplication, cpu: number): number {
  const allowedInFlight = (requestRate(application) * (application.slo ?? DEFAULT_SLO)) / 1000;
  return isTimed(application) ? 2 * logRatio(cpu, allowedInFlight) : 0;
}

type Traffic = { api: boolean; calls: number; time: number };
type Member = Surroundings & Traffic & { target: number | undefined };
type Totals = { timed: boolean; count: number; cpu: number; disk: number; inFlight: number };

function applicationFeatures(
  application: ObservedApplication,
  members: readonly Member[],
  own: Totals,
  allInFlight: number,
): number[] {
  const { slo, response } = application;
  const ifTimed = (value: number): number => (own.timed ? value : 0);
  const typical = (figure: (member: Member) => number): number => mean(members.map(figure));
  return [
    Number(own.timed),
    Number(own.count === 1),
    logRatio(own.count, 10),
    ifTimed(2 * logRatio(slo ?? DEFAULT_SLO, measured(response?.mean))),
    urgencyOf(application, own.cpu),
    ifTimed(2 * logRatio(own.cpu, own.inFlight)),
    ifTimed(logRatio(own.inFlight, allInFlight)),
    logRatio(own.cpu, own.count / 4),

    Number(slo !== undefined),
    slo === undefined ? 0 : logRatio(slo, DEFAULT_SLO),
    ifTimed(2 * logRatio(slo ?? DEFAULT_SLO, measured(response?.p95))),
    Number(application.edges.length > 0),
    typical(({ busy }) => busy),
    2 * typical(({ rivals }) => rivals),
    typical(({ unprotected }) => unprotected),
    typical(({ rivalUrgency }) => rivalUrgency),
    logRatio(own.disk, MIB),
    typical(({ othersDisk }) => logRatio(othersDisk, MIB)),
  ];
}

function vertexFeatures(member: Member, own: Totals): number[] {
  const { cpu, disk, waiting = 0, target } = member;
  const inFlight = (member.calls * member.time) / 1000;
  const ifTimed = (value: number): number => (own.timed ? value : 0);
  const running = Math.min(1, cpu / member.tasks);
  return [
    Number(member.api),
    Number(member.waiting !== undefined),
    waiting,
    logRatio(cpu, 0.25),
    Math.min(2, cpu / 2),
    ifTimed(logRatio(member.calls, 50)),
    ifTimed(logRatio(inFlight, own.inFlight / 4)),
    ifTimed(logRatio(inFlight, cpu * 4)),
    ifTimed(logRatio(cpu, own.inFlight / 20)),
    logRatio(cpu, own.cpu / own.count),
    logRatio(disk, own.disk / own.count),

    Number(target !== undefined),
    target === undefined ? 0 : logRatio(target, 0.2),
    waiting > 0 ? waiting / (waiting + running) : 0,
    Math.min(1, waiting + running),
    logRatio(member.cores, 2),
    member.busy,
    2 * member.rivals,
    member.unprotected,
    logRatio(disk, MIB),
    logRatio(member.othersDisk, MIB),
  ];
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

export function graphOf(observation: Observation): Graph {
  const { applications, targets } = observation;
  const surroundings = surroundingsOf(observation, urgencyOf);
  const allInFlight = sum(applications.map(requestsInFlight));
  const services = applications.flatMap(servicesOf);
  const vertices = constant(services.length, FEATURE_COUNTS.vertex);
  const applicationOf = new Int32Array(services.length);
  const rows = constant(applications.length, FEATURE_COUNTS.application);
  const [edgeRows, apiOf, functionOf]: [number[], number[], number[]] = [[], [], []];
  let first = 0;
  applications.forEach((application, index) => {
    const names = servicesOf(application);
    const members = trafficOf(application).map((traffic, at): Member => {
      const name = names[at]!;
      return { ...(surroundings.get(name) ?? NOT_RUNNING), ...traffic, target: targets.get(name) };
    });
    const own = {
      timed: isTimed(application),
      count: members.length,
      cpu: sum(members.map(({ cpu }) => cpu)),
      disk: sum(members.map(({ disk }) => disk)),
      inFlight: requestsInFlight(application),
    };
    rows.data.set(applicationFeatures(application, members, own, allInFlight), index * rows.cols);
    members.forEach((member, at) => vertices.data.set(vertexFeatures(member, own), (first + at) * vertices.cols));
    applicationOf.fill(index, first, first + members.length);
    const positions = new Map(names.map((name, at) => [name, at]));
    for (const edge of application.edges) {
      const [from, to] = [positions.get(edge.api), positions.get(edge.function)];
      if (from === undefined || to === undefined) continue;
      apiOf.push(first + from);
      functionOf.push(first + to);
      edgeRows.push(
        ...edgeFeatures(measured(edge.callsPerSecond), measured(edge.meanTime), members[from]!, members[to]!),
      );
    }
    first += members.length;
  });
  return {
    services,
    vertices,
    applicationOf,
    applications: rows,
    edges: constant(apiOf.length, FEATURE_COUNTS.edge, edgeRows),
    apiOf: Int32Array.from(apiOf),
    functionOf: Int32Array.from(functionOf),
  };
}
