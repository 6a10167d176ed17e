// Real call graphs and load patterns, as scenes of the simulator.
import { join } from "node:path";
import { groupBy, mean, percentile, sum } from "../../dist/base/collections.js";
import { readText } from "../../dist/base/files.js";
import { Random } from "../../dist/base/random.js";
import {
  between,
  callsIn,
  generateBatch,
  generateBusy,
  generateMachine,
  inTurns,
} from "../../dist/simulation/latency/generate.js";
import { responseTimes } from "../../dist/simulation/latency/outcome.js";
import { Simulation } from "../../dist/simulation/latency/play.js";

/** A load pattern has this many levels, each of which is played for a second. */
const INTERVALS = 120;
const MOST_CALLS_A_SECOND = 600;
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
    const overlaps = inner.filter(({ start }, at) => at > 0 && start < inner[at - 1].end).length;
    const calls = inner.map(callOf).sort((a, b) => (a.service < b.service ? -1 : 1));
    return { service: span.service, calls, parallel: 2 * overlaps >= inner.length };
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
  const seconds = 3600 / INTERVALS;
  return Array.from({ length: INTERVALS }, (_, at) => mean(rates.slice(at * seconds, (at + 1) * seconds)));
}

/** The four hours around the peak of each of the busiest days. */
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

/** A trace gives a call's own time. The seed draws how much of it is CPU, who uses the disk, and each service's node. */
function applicationOf(graph, name, pattern, cores, random) {
  const needs = new Map(
    graph.services.map(({ service, time }) => {
      const cpu = time * between(random, 0.4, 0.9);
      const diskBytes = random.next() < 0.15 ? between(random, 8, 128) * 1024 : 0;
      return [service, { service: `${name}_${service}`, cpu, delay: time - cpu, spread: 0.4, diskBytes }];
    }),
  );
  const callOf = ({ service, calls, parallel }) => ({ ...needs.get(service), parallel, calls: calls.map(callOf) });
  const calls = graph.calls.map(callOf);
  const shares = graph.popularity.map((count) => count / sum(graph.popularity));
  const perRequest = (amount) => sum(calls.map((call, at) => shares[at] * sum(callsIn(call).map(amount))));
  const peak = Math.min((1000 * cores) / perRequest(({ cpu }) => cpu), MOST_CALLS_A_SECOND / perRequest(() => 1));
  const levels = pattern.slice(random.below(pattern.length - 30));
  return {
    name,
    goal: Infinity,
    statesGoal: true,
    seenBy: "traces",
    services: [...needs.values()].map(({ service }) => ({
      name: service,
      nodes: [random.below(2)],
      threads: 2,
      isProtected: true,
    })),
    routes: calls.map((call, at) => ({ call, perSecond: peak * shares[at] })),
    load: levels.map((level) => ({ length: 1000, level: level / Math.max(...levels) })),
  };
}

/** An application for each of `graphs` on two nodes of two CPUs. Its goal is 1.5 to 4 times its p95 without trouble. */
export function realScene(graphs, pattern, trouble, seed) {
  const random = new Random(seed);
  const machines = [generateMachine(random, 2), generateMachine(random, 2)];
  const applications = graphs.map((graph) => applicationOf(graph, graph.name, pattern, 2 / graphs.length, random));
  const alone = new Simulation({ machines, applications, batch: [] }, seed).play({}, 24_000);
  applications.forEach((application, turn) => {
    application.goal = between(random, 1.5, 4) * percentile(responseTimes(alone.clients[turn], alone.length), 95);
    const heavier = (call) => ({ ...call, cpu: 8 * call.cpu, calls: call.calls.map(heavier) });
    if (trouble === "floods")
      application.flood = { call: heavier(application.routes[0].call), clients: 16, activity: inTurns(7000, turn, 2) };
  });
  if (trouble === "busy") applications.push(generateBusy(random, machines[0], 0.7));
  return { machines, applications, batch: generateBatch(random, trouble, machines[0]) };
}
