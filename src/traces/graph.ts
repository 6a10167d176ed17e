import { groupBy, sum } from "../base/collections.js";
import type { Application, TracedApplications } from "../cluster/application.js";
import type { Mapper, Match } from "./mapping.js";
import { inServiceNames, unmappedIn } from "./renaming.js";
import { isEntry, REQUEST, type Route, type Tally, UNSEEN } from "./tally.js";
import { Timing } from "./timing.js";

export type Evidence = {
  counted: Tally;
  /** The time that the counts are over, which may depend on an application's services. */
  seconds: number | ((members: readonly string[]) => number);
  /** It includes `counted`, and gives the members and roles, which a few seconds cannot. */
  shape?: Tally;
};

const countOf = (routes: readonly Route[] = []): number => sum(routes.map(({ timing }) => timing.count));
const timingOf = (routes: readonly Route[] = []): Timing => Timing.of(routes.map(({ timing }) => timing));

/** Services that share a trace or a stack are one application. */
function groupsOf(routes: readonly Route[], stackOf: Map<string, string>): string[][] {
  const groupOf = new Map<string, string[]>();
  const groupFor = (name: string): string[] => groupOf.get(name) ?? groupOf.set(name, [name]).get(name)!;
  const join = (a: string, b: string): void => {
    const [small, large] = [groupFor(a), groupFor(b)].sort((x, y) => x.length - y.length) as [string[], string[]];
    if (small === large) return;
    for (const name of small) groupOf.set(name, large);
    large.push(...small);
  };
  for (const { api, to } of routes) join(api, to);
  for (const [stack, members] of groupBy([...groupOf.keys()], (name) => stackOf.get(name)))
    if (stack !== undefined) for (const member of members) join(members[0]!, member);
  return [...new Set(groupOf.values())].map((group) => group.sort());
}

/** The two sides are disjoint, so a service that has both roles gets the one that it has more often. Busiest first. */
function apisAmong(members: readonly string[], routesTo: Map<string, Route[]>): string[] {
  const entries = (name: string): number => countOf(routesTo.get(name)?.filter(isEntry));
  const calls = (name: string): number => countOf(routesTo.get(name)?.filter(({ api }) => api !== name));
  const ranked = members.toSorted((a, b) => entries(b) - entries(a));
  const apis = ranked.filter((name) => entries(name) >= calls(name));
  return apis.length > 0 ? apis : ranked.slice(0, 1);
}

/** A service's background work says nothing of how fast it answers, unless that is all it does. */
function requestsIn(routes: readonly Route[] = [], shape: readonly Route[] = []): Route[] {
  const serves = shape.some(({ from }) => from === REQUEST);
  return routes.filter((route) => (serves ? route.from === REQUEST : isEntry(route)));
}

type Routes = { counted: Map<string, Route[]>; shape: Map<string, Route[]>; seconds: Evidence["seconds"] };

function applicationOf(members: string[], routesTo: Routes, stackOf: Map<string, string>): Application {
  const { counted, shape } = routesTo;
  const seconds = typeof routesTo.seconds === "number" ? routesTo.seconds : routesTo.seconds(members);
  const apis = apisAmong(members, shape);
  const isApi = new Set(apis);
  const functions = members.filter((name) => !isApi.has(name));
  const requests = apis.map((name) => timingOf(requestsIn(counted.get(name), shape.get(name))));
  const callsTo = (name: string): Route[] => counted.get(name)?.filter((route) => !isEntry(route)) ?? [];
  const stacks = new Set(members.map((name) => stackOf.get(name)));
  return {
    name: (stacks.size === 1 ? stackOf.get(apis[0]!) : undefined) ?? apis[0]!,
    source: "traces",
    apis: apis.map((service, index) => ({
      service,
      requestsPerSecond: requests[index]!.count / seconds,
      response: requests[index]!.summary(),
    })),
    functions: functions.map((service) => {
      const timing = timingOf(counted.get(service));
      return { service, callsPerSecond: timing.count / seconds, response: timing.summary() };
    }),
    edges: functions.flatMap((name) =>
      [...new Set(shape.get(name)?.map(({ api }) => api))]
        .filter((api) => isApi.has(api))
        .map((api) => {
          const timing = timingOf(callsTo(name).filter((route) => route.api === api));
          const { count, mean } = timing.summary();
          return { api, function: name, callsPerSecond: timing.count / seconds, ...(count > 0 && { meanTime: mean }) };
        }),
    ),
    calls: members.flatMap((to) =>
      [...groupBy(callsTo(to), ({ from }) => from)]
        .filter(([from]) => from !== UNSEEN)
        .map(([from, routes]) => ({ from, to, callsPerSecond: countOf(routes) / seconds })),
    ),
    response: Timing.of(requests).summary(),
  };
}

/** Builds each application's bipartite graph. */
export function applicationsIn(evidence: Evidence, mapper: Mapper): Omit<TracedApplications, "from" | "to"> {
  const matches = new Map<string, Match>();
  const map: Mapper = (key) => matches.get(key) ?? matches.set(key, mapper(key)).get(key)!;
  const counted = inServiceNames(evidence.counted, map).routes;
  const shape = evidence.shape ? inServiceNames(evidence.shape, map).routes : counted;
  const stackOf = new Map<string, string>();
  for (const { service, stack } of matches.values()) if (service && stack) stackOf.set(service, stack);

  const routesTo = {
    counted: groupBy(counted, ({ to }) => to),
    shape: groupBy(shape, ({ to }) => to),
    seconds: evidence.seconds,
  };
  const applications = groupsOf(shape, stackOf).map((members) => applicationOf(members, routesTo, stackOf));
  return {
    applications: applications.sort((a, b) => a.name.localeCompare(b.name)),
    unmapped: unmappedIn(evidence.counted, map),
  };
}
