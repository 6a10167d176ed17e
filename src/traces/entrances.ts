import { groupBy } from "../base/collections.js";
import { REQUEST, type Tally } from "./tally.js";

export type Call = { from: string; to: string; count: number };

/** Where calls do not say at which API they began, each service is put under the nearest, by its busiest caller. */
export function nearestEntrances(calls: readonly Call[], entrances: readonly string[]): Map<string, string> {
  const byCaller = groupBy(calls, (call) => call.from);
  const entranceOf = new Map(entrances.map((name) => [name, name]));
  for (let reached = [...entrances]; reached.length > 0;) {
    const onward = reached.flatMap((name) => byCaller.get(name) ?? []).sort((a, b) => b.count - a.count);
    reached = [];
    for (const { from, to } of onward) {
      if (entranceOf.has(to)) continue;
      entranceOf.set(to, entranceOf.get(from)!);
      reached.push(to);
    }
  }
  return entranceOf;
}

/** Counts a dependency graph. Its API services are those that nothing calls, or in a closed ring the busiest caller. */
export function tallyDependencies(links: readonly Call[], tally: Tally): void {
  const calls = links.filter(({ from, to }) => from !== to).sort((a, b) => b.count - a.count);
  const called = new Set(calls.map((call) => call.to));
  const uncalled = calls.map((call) => call.from).filter((name) => !called.has(name));
  const entranceOf = nearestEntrances(calls, [...new Set(uncalled)]);
  const rings = calls.filter((call) => !entranceOf.has(call.from));
  const entered = new Set<string>();
  for (const { from, to, count } of calls) {
    if (!entranceOf.has(from))
      for (const name of nearestEntrances(rings, [from]).keys()) entranceOf.set(name, entranceOf.get(name) ?? from);
    const api = entranceOf.get(from)!;
    // The graph does not count requests, so an API service's busiest link stands for them.
    if (from === api && !entered.has(api)) tally.timing(api, REQUEST, api)?.add([count]);
    if (from === api) entered.add(api);
    tally.timing(api, from, to)?.add([count]);
  }
}
