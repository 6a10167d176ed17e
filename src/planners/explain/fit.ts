import { sum } from "../../base/collections.js";

/**
 * Whether tasks find room, when a scheduler takes them one at a time, in any order, to any node that has room.
 * Swarm promises no more than that, and never moves a task to make room for another.
 */

/** By node, and then by kind of resource, in whole units. */
export type Free = readonly Float64Array[];
export type Need = { kind: number; amount: number };

/** Like tasks that want a place. By node, `most` is how many may go there at all, and `sure` how many would start. */
export type Claim = { count: number; needs: Need[]; most: readonly number[]; sure: readonly number[] };

/** At least `least` of a claim's tasks stay pending, and at most `most`. */
export type Pending = { least: number; most: number };

/** A search that runs out of steps proves nothing, which leaves "may not fit". */
export type Budget = { steps: number };

/** The searches recurse once for each task. */
const MOST_SEARCHED = 200;

export function slots(free: Float64Array, needs: readonly Need[], most: number): number {
  for (const { kind, amount } of needs) most = Math.min(most, Math.floor(free[kind]! / amount));
  return Math.max(0, most);
}

export function take(free: Float64Array, needs: readonly Need[], count: number): void {
  for (const { kind, amount } of needs) free[kind]! -= count * amount;
}

function totalSlots(free: Free, { needs }: Claim, most: readonly number[]): number {
  return sum(free.map((node, index) => slots(node, needs, most[index]!)));
}

/** How many of a claim's tasks one task of a rival can displace, at most. */
function weight(rival: Claim, claim: Claim): number {
  const shares = claim.needs.map(
    ({ kind, amount }) => (rival.needs.find((need) => need.kind === kind)?.amount ?? 0) / amount,
  );
  return Math.max(0, ...shares);
}

/** A node that has `now` places for a claim, or `exact` before rounding, of which rivals cannot take `floor`. */
type Place = { now: number; exact: number; floor: number };

/** The fewest places that are left when rivals spend `budget`, and it costs `price` to take `part` of a node's. */
function fewestLeft(places: readonly Place[], wanted: number, budget: number, price: (part: number) => number): number {
  let costs = new Float64Array(wanted).fill(Infinity).fill(0, 0, 1);
  for (const { now, exact, floor } of places) {
    const next = new Float64Array(wanted).fill(Infinity);
    for (let left = floor; left <= Math.min(now, wanted - 1); left++) {
      const cost = left === now ? 0 : price(exact - left - 1);
      for (let total = left; total < wanted; total++) next[total] = Math.min(next[total]!, costs[total - left]! + cost);
    }
    costs = next;
    if (costs.every((cost) => cost > budget)) return wanted;
  }
  return costs.findIndex((cost) => cost <= budget);
}

/** How many of a claim's tasks are placed for certain, by counting. `crowded` is what is free if all claims come at once. */
function leastPlaced(free: Free, crowded: Free, claim: Claim, rivals: readonly Claim[]): number {
  const { count, needs, most, sure } = claim;
  const places = free.flatMap((node, index): Place[] => {
    const now = slots(node, needs, sure[index]!);
    if (now === 0) return [];
    const own = Math.min(count, slots(node, needs, most[index]!));
    const floor = Math.max(
      0,
      Math.min(now, ...needs.map((n) => own + Math.floor(crowded[index]![n.kind]! / n.amount))),
    );
    return [{ now, floor, exact: Math.min(...needs.map(({ kind, amount }) => node[kind]! / amount)) }];
  });
  const floors = sum(places.map(({ floor }) => floor));
  if (floors >= count || rivals.length === 0) return Math.min(count, floors);
  const weights = rivals.map((rival) => weight(rival, claim));
  const heaviest = weights.reduce((a, b) => Math.max(a, b));
  const rounding = 1e-9;
  return Math.max(
    fewestLeft(places, count, rounding + sum(rivals.map((rival, at) => rival.count * weights[at]!)), (part) => part),
    fewestLeft(places, count, sum(rivals.map((rival) => rival.count)), (part) =>
      Math.max(1, Math.ceil(part / heaviest - rounding)),
    ),
  );
}

/**
 * Whether the tasks can be placed so that `isGoal` holds, or undefined if the budget ran out first.
 * With `maySkip`, tasks may be left out, and the goal is tested along the way.
 */
function search(
  start: Free,
  claims: readonly Claim[],
  budget: Budget,
  { maySkip, isGoal }: { maySkip: boolean; isGoal: (free: Free) => boolean },
): boolean | undefined {
  if (sum(claims.map(({ count }) => count)) > MOST_SEARCHED) return undefined;
  const free = start.map((node) => node.slice());
  const nodesOf = claims.map(({ needs, most }) => [...free.keys()].filter((at) => slots(free[at]!, needs, most[at]!)));
  // Like tasks take their nodes in order, so that each placement is tried once. `here` of them are on the node `first`.
  function visit(index: number, placed: number, first: number, here: number): boolean {
    const claim = claims[index];
    if (!claim) return !maySkip && isGoal(free);
    const nodes = nodesOf[index]!;
    for (let at = first; placed < claim.count && at < nodes.length; at++) {
      if ((budget.steps -= maySkip ? free.length : 1) < 0) return false;
      const [node, already] = [nodes[at]!, at === first ? here : 0];
      if (slots(free[node]!, claim.needs, claim.most[node]! - already) === 0) continue;
      take(free[node]!, claim.needs, 1);
      if ((maySkip && isGoal(free)) || visit(index, placed + 1, at, already + 1)) return true;
      take(free[node]!, claim.needs, -1);
    }
    return (maySkip || placed === claim.count) && visit(index + 1, 0, 0, 0);
  }
  return visit(0, 0, 0, 0) || (budget.steps < 0 ? undefined : false);
}

/** For each claim, how many of its tasks stay pending in the best order and in the worst. */
export function pendingOf(free: Free, claims: readonly Claim[], budget: Budget): Pending[] {
  const crowded = free.map((node, index) => {
    const left = node.slice();
    for (const { count, needs, most } of claims) take(left, needs, Math.min(count, slots(node, needs, most[index]!)));
    return left;
  });
  return claims.map((claim) => {
    const { count, sure } = claim;
    const rivals = claims.filter((other) => other !== claim && weight(other, claim) > 0);
    const least = Math.max(0, count - totalSlots(free, claim, claim.most));
    const most = count - leastPlaced(free, crowded, claim, rivals);
    const isGoal = (left: Free): boolean => totalSlots(left, claim, sure) < count;
    if (most === 0 || budget.steps < 0 || isGoal(free)) return { least, most };
    const inItsWay = rivals.map((rival) => ({ ...rival, most: rival.most.map((n, at) => (sure[at] ? n : 0)) }));
    return { least, most: search(free, inItsWay, budget, { maySkip: true, isGoal }) === false ? 0 : most };
  });
}

/** Whether it is proven that no order places every task, even where each claim would fit alone. */
export function cannotAllFit(free: Free, claims: readonly Claim[], budget: Budget): boolean {
  if (claims.some((claim) => totalSlots(free, claim, claim.most) < claim.count)) return true;
  const kinds = new Set(claims.flatMap(({ needs }) => needs.map(({ kind }) => kind)));
  for (const kind of kinds) {
    const amountOf = ({ needs }: Claim): number => needs.find((need) => need.kind === kind)?.amount ?? 0;
    const users = claims.filter((claim) => amountOf(claim) > 0);
    const usable = free.filter((node, at) => users.some(({ needs, most }) => slots(node, needs, most[at]!) > 0));
    const wanted = sum(users.map((claim) => claim.count * amountOf(claim)));
    if (wanted > sum(usable.map((node) => node[kind]!))) return true;
  }
  const hardestFirst = claims
    .filter(({ needs }) => needs.length > 0)
    .map((claim) => ({ claim, room: totalSlots(free, claim, claim.most) }))
    .sort((a, b) => a.room - b.room)
    .map(({ claim }) => claim);
  return search(free, hardestFirst, budget, { maySkip: false, isGoal: () => true }) === false;
}
