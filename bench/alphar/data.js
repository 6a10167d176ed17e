// Real call graphs and load patterns, as tenants of the simulator.
import { join } from "node:path";
import { groupBy, mean, percentile } from "../../dist/base/collections.js";
import { readText } from "../../dist/base/files.js";
import { Random } from "../../dist/base/random.js";
import { between, hiddenNeeds, mixedLoad } from "../../dist/simulation/latency/generate.js";
import { INTERVAL } from "../../dist/simulation/latency/queue.js";
import { scenarioOf } from "../../dist/simulation/latency/scenario.js";
import { routeOf, serviceModel } from "../../dist/simulation/latency/world.js";

const INTERVALS = 120;
const MOST_ROUTES = 24;

const read = (data, path) => readText(join(data, "data", path), "data file", 2 ** 28);

function csvRows(data, path) {
  const [, ...lines] = read(data, path).trim().split("\n");
  return lines.map((line) => line.split(","));
}

/** A span is {id, parent, service, start, end}, in milliseconds. */
function nezhaSpans(data, name) {
  return csvRows(data, `traces/nezha/${name}/spans.csv.gz`).map(([trace, id, parent, pod, ...rest]) => ({
    id: trace + id,
    parent: parent === "root" ? undefined : trace + parent,
    service: pod.replace(/(-[^-]+){2}$/, ""),
    start: Number(rest.at(-3)) / 1e6,
    end: Number(rest.at(-2)) / 1e6,
  }));
}

function jaegerSpans(data, name) {
  return JSON.parse(read(data, `traces/jaeger/${name}.json.gz`)).data.flatMap(({ traceID, spans, processes }) =>
    spans.map(({ spanID, references, processID, startTime, duration }) => ({
      id: traceID + spanID,
      parent: references[0] && traceID + references[0].spanID,
      service: processes[processID].serviceName,
      start: startTime / 1e3,
      end: (startTime + duration) / 1e3,
    })),
  );
}

/** The part of a span that none of `inner` covers. */
function ownTime(span, inner) {
  let [covered, reached] = [0, span.start];
  for (const { start, end } of inner) {
    covered += Math.max(0, Math.min(end, span.end) - Math.max(start, reached));
    reached = Math.max(reached, end);
  }
  return span.end - span.start - covered;
}

/** The commonest trees of calls between services, and the median time that a call spends in each service itself. */
function graphOf(name, spans) {
  const children = groupBy(spans, ({ parent }) => parent);
  const times = [];
  const callees = (span) =>
    (children.get(span.id) ?? []).flatMap((child) => (child.service === span.service ? callees(child) : [child]));
  const callOf = (span) => {
    const inner = callees(span).sort((a, b) => a.start - b.start);
    times.push({ service: span.service, time: ownTime(span, inner) });
    return { service: span.service, calls: inner.map(callOf).sort((a, b) => (a.service < b.service ? -1 : 1)) };
  };
  const kinds = [...groupBy(children.get(undefined).map(callOf), (call) => JSON.stringify(call)).values()]
    .sort((a, b) => b.length - a.length)
    .slice(0, MOST_ROUTES);
  const namesIn = (call) => [call.service, ...call.calls.flatMap(namesIn)];
  const byService = groupBy(times, ({ service }) => service);
  const services = [...new Set(kinds.flatMap(([call]) => namesIn(call)))].map((service) => {
    const own = byService.get(service).map(({ time }) => time);
    return { service, time: Math.max(0.01, percentile(own, 50)) };
  });
  return { name, services, calls: kinds.map(([call]) => call), popularity: kinds.map(({ length }) => length) };
}

export const nezhaGraph = (data, name) => graphOf(name, nezhaSpans(data, name));
export const jaegerGraph = (data, name) => graphOf(name, jaegerSpans(data, name));

/** An hour of requests a second, as the mean of each interval. */
export function hourPattern(data, name) {
  const rates = read(data, `load/${name}.txt`).trim().split("\n").map(Number);
  const seconds = INTERVAL / 1000;
  return Array.from({ length: INTERVALS }, (_, at) => mean(rates.slice(at * seconds, (at + 1) * seconds)));
}

/** The four hours around the peak of each of the busiest days, played at four times the speed. */
export function worldCupPatterns(data, count) {
  const minutes = csvRows(data, "load/worldcup98.csv.gz").map(([period, requests], at) => ({
    at,
    day: period.slice(0, 10),
    requests: Number(requests),
  }));
  const busiestFirst = (a, b) => b.requests - a.requests;
  const peaks = [...groupBy(minutes, ({ day }) => day).values()].map((day) => day.toSorted(busiestFirst)[0]);
  return peaks
    .sort(busiestFirst)
    .slice(0, count)
    .map(({ at, day }) => {
      const window = minutes.slice(at - INTERVALS, at + INTERVALS).map(({ requests }) => requests);
      return [`World Cup ${day}`, Array.from({ length: INTERVALS }, (_, i) => mean(window.slice(2 * i, 2 * i + 2)))];
    });
}

/** A trace gives a call's own time. The seed draws how much of it is CPU, memory and disk, the SLO and the size. */
function tenantOf(graph, name, pattern, random) {
  const named = (service) => `${name}_${service}`;
  const renamed = ({ service, calls }) => ({ service: named(service), calls: calls.map(renamed) });
  const services = graph.services.map(({ service, time }) => {
    const cpuTime = time * between(random, 0.4, 0.9);
    return serviceModel(named(service), { cpuTime, fixedTime: time - cpuTime, ...hiddenNeeds(random) });
  });
  // Each tenant plays the pattern from a point of its own, forwards and then backwards, so that there is no seam.
  const thereAndBack = [...pattern, ...pattern.toReversed()];
  const start = random.below(pattern.length / 4);
  return {
    name,
    services,
    routes: graph.calls.map((call) => routeOf(renamed(call), services)),
    traced: true,
    load: mixedLoad(random, thereAndBack.slice(start, start + pattern.length), graph.popularity),
    size: between(random, 0.5, 2),
    leeway: between(random, 1, 2),
  };
}

/** One tenant for each of `graphs`, on the paper's 24 cores. */
export function realScenario(graphs, pattern, seed, hogs = []) {
  const random = new Random(seed);
  const tenants = graphs.map((graph, index) => tenantOf(graph, `${graph.name}${index}`, pattern, random));
  const utilisation = { cpu: hogs.length > 0 ? 0.4 : 0.7, memory: 0.6, disk: hogs.length > 0 ? 0.3 : 0.5 };
  return scenarioOf(tenants, { cores: 24, utilisation, hogs });
}
