import { evolve } from "../../dist/planners/genetic/evolution.js";

export const PAPER_EVOLUTION = {
  population: 30,
  selection: true,
  crossoverRate: 0.8,
  mutations: 1,
  stallLimit: 100,
};

/** Eq. 5, for each job. `resources` gives each job's position among the offers. */
export function satisfactions({ weights, offers }, resources) {
  const sharers = offers.map(({ running }) => running);
  for (const resource of resources) sharers[resource]++;
  return resources.map((resource, job) => {
    const { performance, thrift } = offers[resource];
    return (weights[job] * performance) / sharers[resource] + (1 - weights[job]) * thrift;
  });
}

/** Eq. 6. */
export function fitnessOf(batch, resources) {
  return satisfactions(batch, resources).reduce((total, satisfaction) => total + satisfaction, 0);
}

/** The genetic algorithm on the paper's own problem. Returns the resource of each job. */
export function assignJobs(batch, settings, random, effort) {
  const { weights, offers } = batch;
  const weighed = (genes) => ({ genes, fitness: fitnessOf(batch, genes) });
  const genome = {
    length: weights.length,
    random: () => weighed(weights.map(() => random.below(offers.length))),
    splice: (front, back, cut) => front.map((gene, job) => (job < cut ? gene : back[job])),
    mutate: (genes, mutations) =>
      weighed(genes.map((gene) => (random.next() * genes.length < mutations ? random.below(offers.length) : gene))),
  };
  return evolve(genome, settings, random, effort).genes;
}
