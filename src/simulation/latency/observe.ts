import {
  eachResource,
  type Observation,
  type ObservedApplication,
  type Resources,
  type ServiceLoad,
} from "../../allocation/types.js";
import { sum } from "../../base/collections.js";
import type { Random } from "../../base/random.js";
import type { ResponseTimes } from "../../cluster/application.js";
import { cpuStay, ownTime, useOf, type Grant } from "./performance.js";
import { INTERVAL } from "./queue.js";
import type { ApplicationModel, Moment, Station } from "./world.js";

/** The relative errors of measurement. */
const NOISE = { use: 0.02, time: 0.04 };

/** Calls a second, and the milliseconds that those calls take in all. */
type Tally = { calls: number; time: number };

/** For each API service, what its requests cause at each service. A call's time includes the calls that it makes. */
function tallies({ routes, services }: ApplicationModel, rates: number[], ownTimes: number[]): Map<number, Tally[]> {
  const byApi = new Map<number, Tally[]>();
  routes.forEach(({ services: called, parents }, route) => {
    const reached = byApi.get(called[0]!) ?? services.map(() => ({ calls: 0, time: 0 }));
    byApi.set(called[0]!, reached);
    const times = called.map((service) => ownTimes[service]!);
    for (let call = called.length - 1; call >= 0; call--) {
      if (call > 0) times[parents[call]!]! += times[call]!;
      reached[called[call]!]!.calls += rates[route]!;
      reached[called[call]!]!.time += rates[route]! * Math.min(INTERVAL, times[call]!);
    }
  });
  return byApi;
}

function observeApplication(model: ApplicationModel, byApi: Map<number, Tally[]>, error: number): ObservedApplication {
  const { name, services, traced, slo } = model;
  const together = (parts: Tally[]): Tally => ({
    calls: sum(parts.map(({ calls }) => calls)),
    time: sum(parts.map(({ time }) => time)),
  });
  // No policy reads the p95, so it is left as an exponential's.
  const responseOf = ({ calls, time }: Tally): ResponseTimes | undefined => {
    const mean = calls > 0 ? (error * time) / calls : 0;
    return traced ? { count: Math.ceil((calls * INTERVAL) / 1000), mean, p95: Math.log(20) * mean } : undefined;
  };
  const application: ObservedApplication = {
    name,
    source: traced ? "traces" : "flows",
    apis: [],
    functions: [],
    edges: [],
    calls: [],
    response: responseOf(together([...byApi].map(([api, reached]) => reached[api]!))),
    slo: traced ? slo : undefined,
  };
  const reaches = [...byApi.values()];
  services.forEach(({ name: service, appetite }, at) => {
    const tally = together(reaches.map((reached) => reached[at]!));
    if (appetite || byApi.has(at)) {
      application.apis.push({ service, requestsPerSecond: tally.calls, response: responseOf(tally) });
      return;
    }
    application.functions.push({ service, callsPerSecond: tally.calls, response: responseOf(tally) });
    for (const [api, reached] of byApi) {
      const { calls } = reached[at]!;
      const meanTime = responseOf(reached[at]!)?.mean;
      if (calls > 0)
        application.edges.push({ api: services[api]!.name, function: service, callsPerSecond: calls, meanTime });
    }
  });
  return application;
}

function waitingOf(station: Station, grant: Grant): number {
  const { appetite } = station.model;
  if (appetite) return Math.max(0, 1 - grant.cpu / appetite.cpu);
  const { service, wait } = cpuStay(station, grant);
  const held = (station.calls * Math.max(0, wait + service - station.model.cpuTime)) / 1000;
  return held / (1 + held);
}

/** What agents and traces would report of an interval under `grants`. `decided` is the allocation then in force. */
export function observe(
  moment: Moment,
  grants: readonly Grant[],
  decided: readonly Resources[] | undefined,
  random: Random,
): Observation {
  const { world, rates, stations, firstStation } = moment;
  const services = new Map<string, ServiceLoad>();
  stations.forEach((station, index) => {
    const use = useOf(station, grants[index]!);
    services.set(station.model.name, {
      use: eachResource((resource) => use[resource] * (1 + NOISE.use * random.normal())),
      waiting: waitingOf(station, grants[index]!),
      allocation: decided?.[index],
    });
  });
  const applications = world.applications.map((model, index) => {
    const first = firstStation[index]!;
    const ownTimes = model.services.map((_, at) => ownTime(stations[first + at]!, grants[first + at]!));
    return observeApplication(model, tallies(model, rates[index]!, ownTimes), 1 + NOISE.time * random.normal());
  });
  return { applications, services, budget: world.budget };
}
