import { sum, variance } from "../../dist/base/collections.js";
import { Allocator, communication, utilisations } from "../paper-aco/paper-model.js";
import { DIMENSIONS } from "../../dist/planners/model/problem.js";
import { CrossTraffic } from "../../dist/planners/model/terms/cross-traffic.js";
import { FailureRisk } from "../../dist/planners/model/terms/failure-risk.js";
import { nsga2 } from "./nsga2.js";

/*
 * GA_MOCA (Guerrero et al., 2018): NSGA-II on the balance of CPU, on failures and on the network distance between
 * related services. Its fourth objective, the threshold distance, only depends on scales, which are fixed here.
 */
const EVOLUTION = { population: 200, generations: 300 };
const MUTATION_RATE = 0.25;

/** The member with the least sum of objectives, each scaled to its range on the front. */
function compromise(front) {
  const ranges = (front[0]?.objectives ?? []).map((_, index) => {
    const values = front.map(({ objectives }) => objectives[index]);
    return Math.max(...values) - Math.min(...values) || 1;
  });
  const worth = ({ objectives }) => sum(objectives.map((value, at) => value / ranges[at]));
  return front.toSorted((a, b) => worth(a) - worth(b))[0]?.genome;
}

/** Places each container on its chosen node, or else on a random node that allows it. */
function repaired(application, requests, random) {
  const allocator = new Allocator(application);
  const homeless = [];
  requests.forEach((nodes, service) => {
    for (const node of nodes)
      if (allocator.allows(service, node)) allocator.add(service, node);
      else homeless.push(service);
  });
  for (const service of homeless) {
    const allowed = [...application.nodes.keys()].filter((node) => allocator.allows(service, node));
    if (allowed.length === 0) return undefined;
    allocator.add(service, random.pick(allowed));
  }
  return allocator.allocation;
}

/** It weighs neither requests nor the data in them, which is what the ACO_MCMS paper holds against it. */
export function gaMocaFromScratch(application, random, effort) {
  const { services, nodes, calls } = application;
  const unweighted = { ...application, calls: calls.map((call) => ({ ...call, requests: 1, volume: 1 })) };
  const scored = (requests) => {
    const genome = repaired(application, requests, random);
    if (!genome) return undefined;
    const balance = Math.sqrt(variance(utilisations(application, genome, "cpu")));
    // The logarithm of the chance that all of a service's nodes fail, so that the smallest service does not hide the rest.
    const failure = sum(genome.map((hosts) => sum([...new Set(hosts)].map((at) => Math.log(nodes[at].failureRate)))));
    return { genome, objectives: [balance, failure, communication(unweighted, genome)] };
  };
  const spawn = () =>
    scored(services.map(({ scale }) => Array.from({ length: scale }, () => random.below(nodes.length))));
  const breed = (mother, father) => {
    const child = mother.map((hosts, service) => {
      const cut = random.below(hosts.length + 1);
      return [...hosts.slice(0, cut), ...father[service].slice(cut)];
    });
    // A shrink and a growth together, since the scale must stay.
    for (const hosts of child)
      if (hosts.length > 0 && random.next() < MUTATION_RATE)
        hosts[random.below(hosts.length)] = random.below(nodes.length);
    return scored(child);
  };
  return compromise(nsga2({ spawn, breed }, EVOLUTION, random, effort));
}

/** A genome is a list of moves, of which the legal ones are made. Of the last front, the best for the goal wins. */
export const gaMoca = (draft, random, effort) => {
  const { layout, problem } = draft;
  if (draft.budget === 0) return draft.save();
  const terms = [new FailureRisk(layout), new CrossTraffic(layout)];
  const cpu = (node) => layout.use[node * DIMENSIONS] / problem.snapshot.nodes[node].cpu;
  const anyMove = () => {
    const task = random.pick(problem.movable);
    return [task, random.pick(problem.allowed[problem.serviceOf[task]].targets)];
  };
  const movesOf = ({ tasks, nodes }) => Array.from(tasks, (task, index) => [task, nodes[index]]);
  const scored = (moves) => {
    draft.load();
    for (const [task, node] of moves) draft.attempt(task, node);
    const balance = Math.sqrt(variance(Array.from(problem.openNodes, cpu)));
    return { genome: draft.save(), objectives: [balance, ...terms.map((term) => term.measure())] };
  };
  const spawn = () => scored(Array.from({ length: draft.budget }, anyMove));
  const breed = (mother, father) => {
    const cut = random.below(mother.tasks.length + 1);
    const child = [...movesOf(mother).slice(0, cut), ...movesOf(father).slice(cut)];
    if (random.next() < MUTATION_RATE) child[random.below(child.length)] = anyMove();
    while (child.length < draft.budget) child.push(anyMove());
    return scored(child);
  };
  const [best] = nsga2({ spawn, breed }, EVOLUTION, random, effort).sort((a, b) => a.genome.cost - b.genome.cost);
  draft.load(best && best.genome.cost < draft.startCost ? best.genome : undefined);
  return draft.save();
};
