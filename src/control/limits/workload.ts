import { groupApplications } from "../../allocation/live/grouping.js";
import { isTimed, type ObservedApplication } from "../../allocation/types.js";
import { groupBy } from "../../base/collections.js";
import { nameList } from "../../base/text.js";
import { MINUTE, SECOND } from "../../base/units.js";
import { type Application, servicesOf, type TimeRange } from "../../cluster/application.js";
import { STACK_LABEL } from "../../cluster/labels.js";
import type { Settings } from "../../config/settings.js";
import type { Roster } from "../../docker/roster.js";
import { readFlows } from "../../store/flows.js";
import type { Store } from "../../store/store.js";
import { trafficOf } from "../observing/traffic.js";
import { readApplications, readImportedApplications, type TraceSource } from "../traces/applications.js";
import { isProtected, type Requests, type ServiceRequest } from "./requests.js";

const FLOW_WINDOW = 5 * MINUTE;

/** The applications that one decision is about. */
export type Workload = {
  /** Those with a protected service. */
  applications: ObservedApplication[];
  /** Who calls whom, by traces or by measured flows. */
  calls: { from: string; to: string }[];
  /** Whether this daemon sees any application's spans. */
  traced: boolean;
};

/** Imported traces give the graph where live ones give none. Their response time is of the past, and is left out. */
function importedBeside(live: readonly Application[], source: TraceSource): Application[] {
  const seen = new Set(live.flatMap(servicesOf));
  return readImportedApplications(source)
    .applications.filter((application) => !servicesOf(application).some((name) => seen.has(name)))
    .map((application) => ({ ...application, response: undefined }));
}

export function readWorkload(
  store: Store,
  settings: Settings,
  requests: ServiceRequest[],
  roster: Roster,
  range: TimeRange,
): Workload {
  const source = { store, settings, services: roster.services };
  const live = readApplications(source, range).applications;
  const flows = readFlows(store.database, range.to - FLOW_WINDOW, range.to, () => FLOW_WINDOW / SECOND);
  const traffic = trafficOf(flows, { ...roster, swarmId: "", localNodeId: "", tasks: [] }, []);
  const members = requests
    .filter(isProtected)
    .map(({ service }) => ({ name: service.name, stack: service.labels[STACK_LABEL] }));
  const slos = new Map(requests.map(({ service, slo }) => [service.name, slo]));
  const withSlo = (application: Application): ObservedApplication => {
    const stated = (names: string[]): number[] => names.flatMap((name) => slos.get(name) ?? []);
    // A function's own goal is for a part of the request, so it counts only where no entrance has one.
    const atEntrances = stated(application.apis.map(({ service }) => service));
    const all = atEntrances.length > 0 ? atEntrances : stated(servicesOf(application));
    return all.length > 0 ? { ...application, slo: Math.min(...all) } : application;
  };
  const applications = groupApplications(members, [...live, ...importedBeside(live, source)], traffic);
  const calls = [...applications.flatMap((application) => application.calls), ...traffic];
  return { applications: applications.map(withSlo), calls, traced: live.length > 0 };
}

/**
 * The unlabelled services that protected ones call, each with one such caller. They are protected too, since holding
 * back a service's own database would slow it.
 */
export function calleesOf({ applications, calls }: Workload, { requests, neighbours }: Requests): Map<string, string> {
  const callsFrom = groupBy(calls, ({ from }) => from);
  const members = new Set(applications.flatMap(servicesOf));
  for (const { service, exempt } of neighbours) if (exempt) members.delete(service);
  const reached = new Map(requests.filter(isProtected).map(({ service: { name } }) => [name, name]));
  for (const [name, first] of reached)
    for (const { to } of callsFrom.get(name) ?? []) if (members.has(to) && !reached.has(to)) reached.set(to, first);
  return new Map([...reached].filter(([name, first]) => name !== first));
}

/** How the traced applications fare, for `swarmopt limits`. */
export function describeResponses({ applications }: Workload): string[] {
  return applications.filter(isTimed).map(({ name, response, slo }) => {
    const { mean, p95, count } = response!;
    const goal = slo === undefined ? "" : `, which ${mean <= slo ? "meets" : "misses"} its SLO of ${slo} ms`;
    return `${name}: ${count} traced requests, p95 ${p95.toFixed(1)} ms, mean ${mean.toFixed(1)} ms${goal}.`;
  });
}

const GRAPH_SOURCES = { traces: "earlier or imported traces", flows: "measured flows", stack: "stacks" };

/** What AlphaR went by for the others. */
export function describeGraphs({ applications }: Workload): string[] {
  return Object.entries(GRAPH_SOURCES).flatMap(([source, words]) => {
    const names = applications.filter((each) => !isTimed(each) && each.source === source).map(({ name }) => name);
    return names.length > 0 ? `No live traces of ${nameList(names)}: going by ${words}, use and CPU waiting time.` : [];
  });
}
