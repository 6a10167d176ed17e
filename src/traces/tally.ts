import { type PackedTiming, Timing } from "./timing.js";

/** Callers that are no sender. A sender's key never starts with a tab. */
export const REQUEST = "\trequest";
export const OWN_WORK = "\town";
export const UNSEEN = "\tunseen";

/** In traces that began at `api`, `from` called `to`. The beginning itself is from REQUEST or OWN_WORK, to `api`. */
export type Route = { api: string; from: string; to: string; timing: Timing };
export type PackedTally = [api: string, from: string, to: string, timing: PackedTiming][];

export const MOST_ROUTES = 20_000;

export const isEntry = ({ from }: Route): boolean => from === REQUEST || from === OWN_WORK;

/** What is left of spans once they are counted. */
export class Tally {
  readonly routes: Route[] = [];
  private readonly index = new Map<string, Map<string, Map<string, Timing>>>();

  /** Undefined for a new route past the limit. Entries have room of their own, since response times come from them. */
  timing(api: string, from: string, to: string): Timing | undefined {
    const known = this.index.get(api)?.get(from)?.get(to);
    if (known) return known;
    const route = { api, from, to, timing: new Timing() };
    if (this.routes.length >= (isEntry(route) ? 2 : 1) * MOST_ROUTES) return undefined;
    const callers = this.index.get(api) ?? new Map<string, Map<string, Timing>>();
    this.index.set(api, callers.set(from, (callers.get(from) ?? new Map<string, Timing>()).set(to, route.timing)));
    this.routes.push(route);
    return route.timing;
  }

  pack(): PackedTally {
    return this.routes.map(({ api, from, to, timing }) => [api, from, to, timing.pack()]);
  }

  add(packed: PackedTally): this {
    for (const [api, from, to, timing] of packed) this.timing(api, from, to)?.add(timing);
    return this;
  }
}
