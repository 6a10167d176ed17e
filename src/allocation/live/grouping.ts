import { groupBy, sum } from "../../base/collections.js";
import { type Application, type ServiceCall, servicesOf } from "../../cluster/application.js";
import type { Traffic } from "../../cluster/snapshot.js";

/** Applications for the services that no trace shows, from their stacks and measured flows. */

/** Flows count bytes. The network sees only ratios of calls, so any fixed size of call will do. */
const BYTES_PER_CALL = 4096;

export type Untraced = { name: string; stack: string | undefined };

function callsIn(traffic: readonly Traffic[]): ServiceCall[] {
  return traffic
    .filter(({ from, to }) => from !== to)
    .map(({ from, to, bytesPerSecond }) => ({ from, to, callsPerSecond: bytesPerSecond / BYTES_PER_CALL }));
}

const rate = (calls: readonly ServiceCall[] = []): number => sum(calls.map(({ callsPerSecond }) => callsPerSecond));

/** Those that `start` reaches, itself included. */
function reach(start: readonly string[], next: (name: string) => readonly string[]): Set<string> {
  const reached = new Set(start);
  for (const name of reached) for (const other of next(name)) reached.add(other);
  return reached;
}

/** A database that sends no spans joins the application of the traced service that calls it. */
function withCallees(application: Application, callsFrom: Map<string, ServiceCall[]>, free: Set<string>): Application {
  const members = servicesOf(application);
  const callees = (name: string): string[] => (callsFrom.get(name) ?? []).flatMap(({ to }) => (free.has(to) ? to : []));
  const joined = [...reach(members, callees)].slice(members.length);
  for (const name of joined) free.delete(name);
  const calls = [...members, ...joined].flatMap((name) => callsFrom.get(name) ?? []);
  const callsPerSecond = (name: string): number => rate(calls.filter(({ to }) => to === name));
  const edges = application.apis.flatMap(({ service: api }) => {
    const known = [api, ...application.edges.flatMap((edge) => (edge.api === api ? edge.function : []))];
    const reached = reach(known, (name) => (callsFrom.get(name) ?? []).map(({ to }) => to));
    return joined.flatMap((name) =>
      reached.has(name) ? { api, function: name, callsPerSecond: callsPerSecond(name) } : [],
    );
  });
  return {
    ...application,
    functions: [
      ...application.functions,
      ...joined.map((service) => ({ service, callsPerSecond: callsPerSecond(service) })),
    ],
    edges: [...application.edges, ...edges],
  };
}

/** Requests are taken to enter at the services that no other member calls. */
function applicationOf(members: Untraced[], callsFrom: Map<string, ServiceCall[]>): Application {
  const names = new Set(members.map(({ name }) => name));
  const callsOf = (name: string): ServiceCall[] => (callsFrom.get(name) ?? []).filter(({ to }) => names.has(to));
  const calls = [...names].flatMap(callsOf);
  const callsTo = groupBy(calls, ({ to }) => to);
  const roots = [...names].filter((name) => !callsTo.has(name));
  const apis = new Set(roots.length > 0 ? roots : [members[0]!.name]);
  const edges = [...apis].flatMap((api) =>
    [...reach([api], (name) => callsOf(name).map(({ to }) => to))]
      .filter((name) => !apis.has(name))
      .map((name) => ({ api, function: name, callsPerSecond: rate(callsTo.get(name)) })),
  );
  return {
    name: members[0]!.stack ?? members[0]!.name,
    source: calls.length > 0 ? "flows" : "stack",
    apis: [...apis].map((service) => ({ service, requestsPerSecond: rate(callsOf(service)) })),
    functions: [...names].flatMap((service) =>
      apis.has(service) ? [] : { service, callsPerSecond: rate(callsTo.get(service)) },
    ),
    edges,
    calls,
  };
}

/**
 * The applications that hold every one of the `guarded` services: traced ones first, and the rest by stack and flow.
 * Those that a guarded service calls, or is called by, are part of its graph.
 */
export function groupApplications(
  guarded: readonly Untraced[],
  traced: readonly Application[],
  traffic: readonly Traffic[],
): Application[] {
  const calls = callsIn(traffic);
  const [callsFrom, callsTo] = [groupBy(calls, ({ from }) => from), groupBy(calls, ({ to }) => to)];
  const peersOf = (name: string): string[] => [
    ...(callsFrom.get(name) ?? []).map(({ to }) => to),
    ...(callsTo.get(name) ?? []).map(({ from }) => from),
  ];
  const byName = new Map(guarded.map((service) => [service.name, service]));
  const free = new Set([...byName.keys(), ...guarded.flatMap(({ name }) => peersOf(name))]);
  for (const name of traced.flatMap(servicesOf)) free.delete(name);
  const applications = traced.map((application) => withCallees(application, callsFrom, free));

  const stacks = groupBy(guarded, ({ name, stack }) => stack ?? `\n${name}`);
  const neighbours = (name: string): string[] =>
    [...(stacks.get(byName.get(name)?.stack ?? "") ?? []).map((service) => service.name), ...peersOf(name)].filter(
      (other) => free.has(other),
    );
  for (const name of free) {
    const members = [...reach([name], neighbours)];
    for (const member of members) free.delete(member);
    applications.push(
      applicationOf(
        members.map((member) => byName.get(member) ?? { name: member, stack: undefined }),
        callsFrom,
      ),
    );
  }
  return applications.filter((application) => servicesOf(application).some((name) => byName.has(name)));
}
