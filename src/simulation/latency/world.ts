import { sum } from "../../base/collections.js";
import type { Resources } from "../../allocation/types.js";

/** What a service truly needs, which no live policy can see. Times are milliseconds a call. */
export type ServiceModel = {
  name: string;
  cpuTime: number;
  /** Network and sleep, which no allocation shortens. */
  fixedTime: number;
  diskBytes: number;
  /** The working set is `memory`, plus `memoryPerRate` for each call a second. */
  memory: number;
  memoryPerRate: number;
  /** The extra CPU time, as a fraction, when it has just its working set. */
  memorySensitivity: number;
  /** The squared coefficient of variation of its work: 0 is constant, 1 exponential. */
  variability: number;
  /** The most cores that it can keep busy. */
  threads: number;
  /** A batch job takes no calls, and uses this much if it can. */
  appetite?: { cpu: number; disk: number };
};

export function serviceModel(name: string, given: Partial<ServiceModel>): ServiceModel {
  const needs = { cpuTime: 0, fixedTime: 0, diskBytes: 0, memory: 0, memoryPerRate: 0, memorySensitivity: 0 };
  return { name, ...needs, variability: 1, threads: Infinity, ...given };
}

/** One kind of request, as its tree of calls. Each call is made after the one before has returned. */
export type Call = { service: string; calls?: Call[] };

/** A `Call` in arrays, parents first. Services are positions in their application. */
export type Route = { services: number[]; parents: number[]; visits: [service: number, count: number][] };

export function routeOf(root: Call, services: readonly ServiceModel[]): Route {
  const route: Route = { services: [], parents: [], visits: [] };
  const counts = new Map<number, number>();
  const walk = (call: Call, parent: number): void => {
    const service = services.findIndex(({ name }) => name === call.service);
    if (service < 0) throw new RangeError(`A request calls ${call.service}, which is not described`);
    counts.set(service, (counts.get(service) ?? 0) + 1);
    route.parents.push(parent);
    const position = route.services.push(service) - 1;
    for (const each of call.calls ?? []) walk(each, position);
  };
  walk(root, -1);
  return { ...route, visits: [...counts] };
}

/** A batch application has one service and no routes. */
export type ApplicationModel = {
  name: string;
  services: ServiceModel[];
  routes: Route[];
  slo: number;
  traced: boolean;
};

export type World = { applications: ApplicationModel[]; budget: Resources };

/** Requests a second, by application and route. */
export type Rates = number[][];

/** A world and its load, interval by interval. */
export type Scenario = { world: World; load: Rates[] };

/** A service under one load. `visits` is its calls for each request to its application. */
export type Station = { model: ServiceModel; application: number; calls: number; visits: number };

/** A world under one load. Stations go application by application, and allocations are in their order. */
export type Moment = { world: World; rates: Rates; stations: Station[]; firstStation: number[] };

export function momentOf(world: World, rates: Rates): Moment {
  const stations: Station[] = [];
  const firstStation = world.applications.map(({ services, routes }, application) => {
    const calls = services.map(() => 0);
    routes.forEach(({ visits }, route) => {
      for (const [service, count] of visits) calls[service]! += count * rates[application]![route]!;
    });
    const requests = sum(rates[application]!) || 1;
    const own = services.map((model, at) => ({ model, application, calls: calls[at]!, visits: calls[at]! / requests }));
    return stations.push(...own) - own.length;
  });
  return { world, rates, stations, firstStation };
}

/** What it would use with no limit. */
export function demandOf({ model, calls }: Station): Resources {
  return {
    cpu: model.appetite?.cpu ?? (calls * model.cpuTime) / 1000,
    memory: model.memory + calls * model.memoryPerRate,
    disk: model.appetite?.disk ?? calls * model.diskBytes,
  };
}
