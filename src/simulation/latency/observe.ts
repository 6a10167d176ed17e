import { groupApplications } from "../../allocation/live/grouping.js";
import type { NodeLoad, Observation, Targets } from "../../allocation/types.js";
import { groupBy, mean, percentile, sum } from "../../base/collections.js";
import { SECOND } from "../../base/units.js";
import { type Application, type ResponseTimes, servicesOf } from "../../cluster/application.js";
import type { Traffic } from "../../cluster/snapshot.js";
import type { Served, Span } from "./clients.js";
import type { HostUse, Played } from "./play.js";

const BYTES_PER_CALL = 2000;

function loadOf({ machine, tasks }: HostUse, index: number, length: number): NodeLoad {
  const tenants = [...groupBy(tasks, ({ service }) => service.name)].map(([service, own]) => {
    const counters = own.map((task) => task.counters);
    return {
      service,
      tasks: own.length,
      cpu: sum(counters.map(({ running }) => running)) / length,
      disk: (SECOND * sum(counters.map(({ bytes }) => bytes))) / length,
      waiting: mean(counters.map(({ cpuWaiting }) => Math.min(1, cpuWaiting / length))),
    };
  });
  return { id: String(index), cores: machine.cpus, cpu: sum(tenants.map(({ cpu }) => cpu)), tenants };
}

/** AlphaR reads only the mean of a single service's times. */
function timesOf(spans: readonly Span[]): ResponseTimes {
  const count = sum(spans.map((span) => span.count));
  const time = count > 0 ? sum(spans.map((span) => span.time)) / count : 0;
  return { count, mean: time, p95: time };
}

function tracesOf({ application, answered: times, spans }: Served, seconds: number): Application {
  const byService = groupBy(spans, ({ service }) => service);
  const apis = new Set(spans.map(({ api }) => api));
  const called = [...byService].filter(([service]) => !apis.has(service));
  const response = { count: times.length, mean: mean(times), p95: percentile(times, 95) };
  return {
    name: application.name,
    source: "traces",
    apis: [...apis].map((service) => {
      const own = timesOf(byService.get(service)!);
      return { service, requestsPerSecond: own.count / seconds, response: own };
    }),
    functions: called.map(([service, all]) => {
      const own = timesOf(all);
      return { service, callsPerSecond: own.count / seconds, response: own };
    }),
    edges: called.flatMap(([service, all]) =>
      [...groupBy(all, ({ api }) => api)].map(([api, some]) => {
        const own = timesOf(some);
        return { api, function: service, callsPerSecond: own.count / seconds, meanTime: own.mean };
      }),
    ),
    calls: [],
    response: application.seenBy === "traces" ? response : undefined,
  };
}

function flowsOf({ spans }: Served, seconds: number): Traffic[] {
  return spans.flatMap(({ from, service: to, count }) =>
    from === undefined ? [] : { from, to, bytesPerSecond: (count * BYTES_PER_CALL) / seconds },
  );
}

/** What a daemon would have seen of an interval, which had `targets`. */
export function observe({ scene, length, hosts, clients }: Played, targets: Targets): Observation {
  const seconds = length / SECOND;
  const seenBy = (...ways: string[]): Served[] => clients.filter((each) => ways.includes(each.application.seenBy));
  const guarded = [
    ...scene.applications.flatMap(({ name: stack, services }) => services.map(({ name }) => ({ name, stack }))),
    ...scene.batch.map(({ name }) => ({ name, stack: undefined })),
  ].filter(({ name }) => targets.has(name));
  const slos = new Map(
    scene.applications.flatMap(({ services, statesGoal, goal }) =>
      statesGoal ? services.map(({ name }) => [name, goal] as const) : [],
    ),
  );
  const applications = groupApplications(
    guarded,
    seenBy("traces", "imported").map((each) => tracesOf(each, seconds)),
    seenBy("flows").flatMap((each) => flowsOf(each, seconds)),
  );
  return {
    applications: applications.map((each) => ({ ...each, slo: slos.get(servicesOf(each)[0]!) })),
    nodes: hosts.map((host, index) => loadOf(host, index, length)),
    targets,
  };
}
