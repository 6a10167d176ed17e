import { isDeepStrictEqual } from "node:util";
import type { Orders } from "../../protocol/limits.js";

/** Long enough for any daemon to read Swarm's record of a reset. */
const RESET_SPREADS_IN = 30_000;

/** The part of the orders that outlasts their manager. */
export function onlyFixed({ neighbours: _neighbours, ...orders }: Orders): Orders {
  const services = orders.services.filter(({ fixed }) => Object.keys(fixed).length > 0);
  return { ...orders, services: services.map(({ service, fixed }) => ({ service, fixed })) };
}

/** Every agent ranks managers alike, so the whole swarm follows one. */
function byPrecedence(a: Orders, b: Orders): number {
  return b.revision - a.revision || Number(b.traced) - Number(a.traced) || (a.manager < b.manager ? -1 : 1);
}

/** The latest orders of each manager, and which of them hold. */
export class LatestOrders {
  private readonly heard = new Map<string, { orders: Orders; at: number }>();

  /** Whether any manager wants a limit, even one whose orders do not hold now. */
  get awaitsLimits(): boolean {
    return [...this.heard.values()].some(({ orders }) => orders.services.length > 0);
  }

  /** Returns whether they are news. */
  take(orders: Orders, now: number): boolean {
    const last = this.heard.get(orders.manager);
    this.heard.set(orders.manager, { orders, at: now });
    return !last || now - last.at > last.orders.lapseAfter || !isDeepStrictEqual(last.orders, orders);
  }

  clear(): void {
    this.heard.clear();
  }

  /** With every manager silent, the fixed limits that were `saved` go on, and targets lapse. */
  current(now: number, saved?: { orders: Orders; age: number }): Orders | undefined {
    for (const [manager, { orders, at }] of this.heard) if (now - at > orders.lapseAfter) this.heard.delete(manager);
    const [best] = [...this.heard.values()].map(({ orders }) => orders).sort(byPrecedence);
    if (!best || !saved) return best ?? saved?.orders;
    // A reset that was carried out here by hand is not undone by a daemon that has yet to hear of it.
    return saved.orders.revision > best.revision && saved.age < RESET_SPREADS_IN ? saved.orders : best;
  }
}
