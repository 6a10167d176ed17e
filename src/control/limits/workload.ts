import { groupApplications } from "../../allocation/live/grouping.js";
import type { Bounds } from "../../allocation/live/node-load.js";
import { isTraced } from "../../allocation/reward.js";
import type { ObservedApplication } from "../../allocation/types.js";
import { nameList } from "../../base/text.js";
import { MINUTE, SECOND } from "../../base/units.js";
import { type Application, servicesOf, type TimeRange } from "../../cluster/application.js";
import { STACK_LABEL } from "../../cluster/labels.js";
import type { Settings } from "../../config/settings.js";
import type { Roster } from "../../docker/roster.js";
import { readFlows } from "../../store/flows.js";
import type { Store } from "../../store/store.js";
import { trafficOf } from "../observing/traffic.js";
import { readApplications } from "../traces/applications.js";
import type { ServiceRequest } from "./requests.js";

const FLOW_WINDOW = 5 * MINUTE;

/** The applications that one decision is about. */
export type Workload = {
  /** Those with a governed service. */
  applications: ObservedApplication[];
  /** Every application in the traces. */
  traced: Application[];
  /** By the name of each governed service. */
  bounds: Map<string, Bounds>;
};

export const isGoverned = ({ auto, held }: ServiceRequest): boolean => auto && held === undefined;

export function readWorkload(
  store: Store,
  settings: Settings,
  requests: ServiceRequest[],
  roster: Roster,
  range: TimeRange,
): Workload {
  const governed = requests.filter(isGoverned);
  const traced = readApplications({ store, settings, services: roster.services }, range).applications;
  const flows = readFlows(store.database, range.to - FLOW_WINDOW, range.to, () => FLOW_WINDOW / SECOND);
  const traffic = trafficOf(flows, { ...roster, swarmId: "", localNodeId: "", tasks: [] }, []);
  const members = governed.map(({ service }) => ({ name: service.name, stack: service.labels[STACK_LABEL] }));
  const slos = new Map(requests.map(({ service, slo }) => [service.name, slo]));
  const withSlo = (application: Application): ObservedApplication => {
    const stated = (names: string[]): number[] => names.flatMap((name) => slos.get(name) ?? []);
    // A function's own target is for a part of the request, so it counts only where no entrance has one.
    const atEntrances = stated(application.apis.map(({ service }) => service));
    const all = atEntrances.length > 0 ? atEntrances : stated(servicesOf(application));
    return all.length > 0 ? { ...application, slo: Math.min(...all) } : application;
  };
  return {
    applications: groupApplications(members, traced, traffic).map(withSlo),
    traced,
    bounds: new Map(governed.map(({ service, fixed }) => [service.name, { ...service, fixed }])),
  };
}

/** What the decision went by, for `swarmopt limits`. */
export function describeWorkload({ applications }: Workload): string[] {
  const seen = applications.filter(isTraced).map(({ name, response, slo }) => {
    const { mean, p95, count } = response!;
    const target = slo === undefined ? "" : `, which ${mean <= slo ? "meets" : "misses"} its SLO of ${slo} ms`;
    return `${name}: ${count} traced requests, p95 ${p95.toFixed(1)} ms, mean ${mean.toFixed(1)} ms${target}.`;
  });
  const unseen = applications.filter((application) => !isTraced(application)).map(({ name }) => name);
  if (unseen.length === 0) return seen;
  return [...seen, `No traces of ${nameList(unseen)}: going by stacks, measured flows and CPU waiting time.`];
}
