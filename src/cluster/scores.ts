import { mean, own, sum, variance } from "../base/collections.js";
import { performanceWeight, priceOf } from "./labels.js";
import { isOpen, type Placement } from "./placement.js";
import { type Node, RESOURCES, type Snapshot, type Traffic } from "./snapshot.js";

export const GOALS = ["balance", "traffic", "pack", "reliability", "cost"] as const;
export type Goal = (typeof GOALS)[number];
/** A single goal is a mix with one weight. */
export type GoalMix = Partial<Record<Goal, number>>;

/** Lower is better. */
export type Scores = {
  imbalance: number;
  peak: number;
  crossTraffic: number;
  nodesUsed: number;
  failureRisk: number;
  dissatisfaction: number;
};

export const SCORE_OF_GOAL = {
  balance: "imbalance",
  traffic: "crossTraffic",
  pack: "nodesUsed",
  reliability: "failureRisk",
  cost: "dissatisfaction",
} as const satisfies Record<Goal, keyof Scores>;

export function goalsIn(mix: GoalMix): Goal[] {
  return GOALS.filter((goal) => (mix[goal] ?? 0) > 0);
}

/** "balance", or "balance=2,traffic=1": the form that `--goal` takes. */
export function goalName(mix: GoalMix): string {
  const goals = goalsIn(mix);
  return goals.length === 1 ? goals[0]! : goals.map((goal) => `${goal}=${mix[goal]}`).join(",");
}

/** The mix that `goalName` gave this name. */
export function goalMixOf(name: string): GoalMix {
  return Object.fromEntries(
    name
      .split(",")
      .map((term) => term.split("="))
      .map(([goal, weight = 1]) => [goal, Number(weight)]),
  );
}

export function distance(a: Node, b: Node): number {
  if (a.id === b.id) return 0;
  return (a.distances && own(a.distances, b.id)) ?? (b.distances && own(b.distances, a.id)) ?? 1;
}

/** Each service's share of all requests. Where no service has a rate, every task counts the same. */
export function requestShares(placement: Placement): Map<string, number> {
  const { services } = placement.snapshot;
  const rated = services.some((service) => (service.requestRate ?? 0) > 0);
  const weights = services.map(({ name, requestRate = 0 }) => (rated ? requestRate : placement.replicas(name)));
  const total = sum(weights) || 1;
  return new Map(services.map(({ name }, index) => [name, weights[index]! / total]));
}

/** For each open node, the two ratios of the genetic algorithm's eq. 4: r ÷ mean r, and mean price ÷ price. */
export function nodeAppeal(snapshot: Snapshot): Map<string, { performance: number; thrift: number }> {
  const open = snapshot.nodes.filter(isOpen);
  const credibilities = open.map(({ cpu, credibility: r }) => (r ? r.speed * r.idleness * r.uptime * r.success : cpu));
  const prices = open.map(priceOf);
  const meanCredibility = mean(credibilities) || 1;
  const meanPrice = mean(prices);
  // A free node would be infinitely attractive, so it counts as a hundredth of the mean price.
  const thrift = (price: number): number => (meanPrice === 0 ? 1 : meanPrice / Math.max(price, meanPrice / 100));
  return new Map(
    open.map((node, index) => [
      node.id,
      { performance: credibilities[index]! / meanCredibility, thrift: thrift(prices[index]!) },
    ]),
  );
}

/** The bytes a second of one edge that cross nodes, weighted by distance. */
export function crossingBytes(placement: Placement, { from, to, bytesPerSecond }: Traffic): number {
  const pairs = placement.replicas(from) * placement.replicas(to);
  if (pairs === 0) return 0;
  let apart = 0;
  for (const [a, senders] of placement.hosts(from))
    for (const [b, receivers] of placement.hosts(to))
      apart += senders * receivers * distance(placement.nodes.get(a)!, placement.nodes.get(b)!);
  return (bytesPerSecond * apart) / pairs;
}

/** The services on a node that Swarm could have put elsewhere, with their replica counts. */
function scheduledGuests(placement: Placement, node: Node): [string, number][] {
  return [...placement.guests(node.id)].filter(([name]) => !placement.services.get(name)!.mode.startsWith("global"));
}

function failureRisk(placement: Placement, open: readonly Node[]): number {
  const shares = requestShares(placement);
  const requestsOn = (node: Node): number =>
    sum([...placement.guests(node.id)].map(([name, count]) => (shares.get(name)! * count) / placement.replicas(name)));
  return sum(open.map((node) => node.failureRate * requestsOn(node)));
}

function dissatisfaction(placement: Placement, open: readonly Node[]): number {
  const appeal = nodeAppeal(placement.snapshot);
  let satisfaction = 0;
  let tasks = 0;
  for (const node of open) {
    const guests = scheduledGuests(placement, node);
    const sharers = sum(guests.map(([, count]) => count));
    const { performance, thrift } = appeal.get(node.id)!;
    for (const [name, count] of guests) {
      const weight = performanceWeight(placement.services.get(name)!);
      satisfaction += count * ((weight * performance) / sharers + (1 - weight) * thrift);
    }
    tasks += sharers;
  }
  return satisfaction === 0 ? 0 : tasks / satisfaction;
}

export function scoresOf(placement: Placement): Scores {
  const { nodes, traffic } = placement.snapshot;
  const open = nodes.filter(isOpen);
  const loads = RESOURCES.map((resource) => open.map((node) => placement.utilisation(node, resource)));
  const allBytes = sum(traffic.map((edge) => edge.bytesPerSecond)) || 1;
  return {
    imbalance: Math.sqrt(mean(loads.map(variance))),
    peak: Math.max(0, ...loads.flat()),
    crossTraffic: sum(traffic.map((edge) => crossingBytes(placement, edge))) / allBytes,
    nodesUsed: open.filter((node) => scheduledGuests(placement, node).length > 0).length,
    failureRisk: failureRisk(placement, open),
    dissatisfaction: dissatisfaction(placement, open),
  };
}

/** What one unit of a goal's score adds to the objective. A score that starts at 0 is taken as it is. */
export function goalScale(mix: GoalMix, goal: Goal, before: Scores): number {
  const start = before[SCORE_OF_GOAL[goal]];
  return (mix[goal] ?? 0) / sum(Object.values(mix)) / (start > 1e-12 ? start : 1);
}

/** Σ weight × score ÷ score before, with weights that sum to 1, so that doing nothing is worth 1. */
export function objective(mix: GoalMix, before: Scores, after: Scores): number {
  return sum(goalsIn(mix).map((goal) => goalScale(mix, goal, before) * after[SCORE_OF_GOAL[goal]]));
}

/** The share of the objective that a plan removes. */
export function gainOf(mix: GoalMix, before: Scores, after: Scores): number {
  return objective(mix, before, before) - objective(mix, before, after);
}
