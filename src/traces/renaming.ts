import { groupBy } from "../base/collections.js";
import type { UnmappedName } from "../cluster/application.js";
import { nearestEntrances } from "./entrances.js";
import type { Mapper } from "./mapping.js";
import { displayName, senderOf } from "./names.js";
import { isEntry, REQUEST, type Route, Tally, UNSEEN } from "./tally.js";

/** The tally in Swarm's names. Calls to names that are no service are left out. */
export function inServiceNames(tally: Tally, map: Mapper): Tally {
  const renamed = new Tally();
  const serviceOf = (key: string): string | undefined => (key === UNSEEN ? undefined : map(key).service);
  const keep = (api: string, route: Route): void => {
    const [from, to] = [isEntry(route) ? route.from : (serviceOf(route.from) ?? UNSEEN), serviceOf(route.to)];
    if (to !== undefined && to !== from) renamed.timing(api, from, to)?.add(route.timing.pack());
  };

  // A trace that begins outside the swarm, in a browser or a load generator, enters at the first service it calls.
  const keepFromOutside = (routes: Route[]): void => {
    const byCaller = groupBy(routes, ({ from }) => from);
    const doorsFrom = (caller: string): Set<Route> => {
      const [outside, found] = [new Set([caller]), new Set<Route>()];
      for (const name of outside)
        for (const route of byCaller.get(name) ?? [])
          if (serviceOf(route.to) === undefined) outside.add(route.to);
          else found.add(route);
      return found;
    };
    const seenDoors = doorsFrom(routes[0]!.api);
    const doors = seenDoors.size > 0 ? seenDoors : doorsFrom(UNSEEN);
    // What was called by a span that is lost goes under the busiest.
    const [busiest] = [...doors].sort((a, b) => b.timing.count - a.timing.count);
    const calls = routes.map(({ from, to, timing }) => ({ from, to, count: timing.count }));
    const entranceOf = nearestEntrances(
      calls,
      [...doors].map(({ to }) => to),
    );
    for (const route of routes) {
      const entrance = doors.has(route) ? route.to : (entranceOf.get(route.from) ?? busiest?.to);
      if (entrance !== undefined) keep(serviceOf(entrance)!, doors.has(route) ? { ...route, from: REQUEST } : route);
    }
  };

  for (const [key, routes] of groupBy(tally.routes, ({ api }) => api)) {
    const api = serviceOf(key);
    if (api === undefined) keepFromOutside(routes);
    else for (const route of routes) keep(api, route);
  }
  return renamed;
}

/** The busiest first. */
export function unmappedIn(tally: Tally, map: Mapper): UnmappedName[] {
  const unmapped = new Map<string, UnmappedName>();
  for (const { to, timing } of tally.routes) {
    const { service, candidates } = map(to);
    if (service !== undefined) continue;
    const name = displayName(senderOf(to));
    unmapped.set(name, { name, calls: (unmapped.get(name)?.calls ?? 0) + timing.count, candidates });
  }
  return [...unmapped.values()].sort((a, b) => b.calls - a.calls || a.name.localeCompare(b.name));
}
