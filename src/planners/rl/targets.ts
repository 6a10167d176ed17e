import type { Random } from "../../base/random.js";
import { callGraphOf } from "../model/call-graph.js";
import type { Layout } from "../model/layout.js";
import type { Problem } from "../model/problem.js";
import type { SkillMix } from "./skills.js";

const BUSIEST_PEERS = 4;
const BESIDE_A_FRIEND = 0.6;

/** By service: the services whose nodes are worth a look. Among many nodes, chance would seldom draw them. */
export function friendsOf(problem: Problem, mix: SkillMix): number[][] {
  const graph = mix.some(({ name }) => name === "traffic") ? callGraphOf(problem) : undefined;
  return problem.companions.map((groups, service) => {
    if (!graph) return groups.flat();
    const { first, peer, weight } = graph;
    const links = Array.from({ length: first[service + 1]! - first[service]! }, (_, link) => first[service]! + link);
    const busiest = links.sort((a, b) => weight[b]! - weight[a]!).slice(0, BUSIEST_PEERS);
    return [...groups.flat(), ...busiest.map((link) => peer[link]!)];
  });
}

/** A node to weigh for a task: one that runs a friend of its service, or any that is allowed. */
export function drawTarget({ problem, at }: Layout, friends: number[][], task: number, random: Random): number {
  const service = problem.serviceOf[task]!;
  if (friends[service]!.length === 0 || random.next() >= BESIDE_A_FRIEND)
    return random.pick(problem.allowed[service]!.targets);
  const friend = random.pick(friends[service]!);
  return at[problem.firstTask[friend]! + random.below(problem.replicas(friend))]!;
}
