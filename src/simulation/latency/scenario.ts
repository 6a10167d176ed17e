import { eachResource, type Resources } from "../../allocation/types.js";
import { sum } from "../../base/collections.js";
import { added, squareRootSplit } from "./optimise.js";
import { meanTimes } from "./performance.js";
import {
  demandOf,
  momentOf,
  serviceModel,
  type ApplicationModel,
  type Rates,
  type Scenario,
  type World,
} from "./world.js";

/** An application, before it is sized for a cluster. */
export type Tenant = Omit<ApplicationModel, "slo"> & {
  /** By interval and route, in any unit. */
  load: number[][];
  /** Its part of the CPU demand, relative to the other tenants'. */
  size: number;
  /** Its SLO, as a multiple of its mean response time at the cluster's peak under the square-root split. */
  leeway: number;
};

export type Sizing = {
  cores: number;
  /** The part of each budget that the tenants' demand fills at its peak. */
  utilisation: Resources;
  /** Batch jobs, each with the part of the CPU and disk budgets that it would use. */
  hogs: { cpu: number; disk: number }[];
};

/** For a cluster whose tenants need none. */
const LEAST_BUDGET = { cpu: 0, memory: 2 ** 28, disk: 2e7 };

function totalDemand(world: World, rates: Rates): Resources {
  const demands = momentOf(world, rates).stations.map(demandOf);
  return eachResource((resource) => sum(demands.map((demand) => demand[resource])));
}

function hog(index: number, wants: Sizing["hogs"][number], budget: Resources): ApplicationModel {
  const name = `hog${index}`;
  const appetite = { cpu: wants.cpu * budget.cpu, disk: wants.disk * budget.disk };
  const services = [serviceModel(name, { appetite, memory: budget.memory / 100, memorySensitivity: 0.05 })];
  return { name, services, routes: [], slo: 1, traced: false };
}

/** Scales the tenants' load to the cores, and sets the other budgets and the SLOs from the peak. */
export function scenarioOf(tenants: readonly Tenant[], { cores, utilisation, hogs }: Sizing): Scenario {
  const applications = tenants.map(({ name, services, routes, traced }) => ({
    name,
    services,
    routes,
    traced,
    slo: 1,
  }));
  const world: World = { applications, budget: LEAST_BUDGET };
  const cpuDemands = tenants.map(({ load, size, services, routes }) => {
    const costs = routes.map(({ visits }) => sum(visits.map(([at, count]) => (count * services[at]!.cpuTime) / 1000)));
    const demands = load.map((rates) => sum(rates.map((rate, route) => rate * costs[route]!)));
    const scale = size / Math.max(...demands);
    return { scale, demands: demands.map((demand) => demand * scale) };
  });
  const totals = tenants[0]!.load.map((_, interval) => sum(cpuDemands.map(({ demands }) => demands[interval]!)));
  const busiest = totals.indexOf(Math.max(...totals));
  const scale = (utilisation.cpu * cores) / totals[busiest]!;
  const load = totals.map((_, interval) =>
    tenants.map((tenant, at) => tenant.load[interval]!.map((rate) => rate * scale * cpuDemands[at]!.scale)),
  );

  const peak = totalDemand(world, load[busiest]!);
  world.budget = eachResource((resource) => Math.max(LEAST_BUDGET[resource], peak[resource] / utilisation[resource]));
  const moment = momentOf(world, load[busiest]!);
  const { floors, extras } = squareRootSplit(moment);
  meanTimes(moment, added(floors, extras)).forEach((time, at) => (applications[at]!.slo = time * tenants[at]!.leeway));

  applications.push(...hogs.map((wants, index) => hog(index, wants, world.budget)));
  return { world, load: load.map((rates) => [...rates, ...hogs.map(() => [])]) };
}
