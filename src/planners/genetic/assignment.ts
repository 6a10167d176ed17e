import type { Random } from "../../base/random.js";
import type { Effort } from "../planner.js";
import { type EvolutionSettings, evolve, type Genome, type Individual } from "./evolution.js";

/** A resource as the scheduler sees it: r ÷ r_b, c_b ÷ c, and the jobs that it is already running. */
export type Offer = { performance: number; thrift: number; running: number };

/** The paper's own problem: the weight that each job gives to performance, and the resources to choose from. */
export type Batch = { weights: readonly number[]; offers: readonly Offer[] };

export const PAPER_EVOLUTION: EvolutionSettings = {
  population: 30,
  selection: true,
  crossoverRate: 0.8,
  mutations: 1,
  stallLimit: 100,
};

/** Eq. 5, for each job. `resources` gives each job's position among the offers. */
export function satisfactions({ weights, offers }: Batch, resources: readonly number[]): number[] {
  const sharers = offers.map(({ running }) => running);
  for (const resource of resources) sharers[resource]!++;
  return resources.map((resource, job) => {
    const { performance, thrift } = offers[resource]!;
    return (weights[job]! * performance) / sharers[resource]! + (1 - weights[job]!) * thrift;
  });
}

/** Eq. 6. */
export function fitnessOf(batch: Batch, resources: readonly number[]): number {
  return satisfactions(batch, resources).reduce((total, satisfaction) => total + satisfaction, 0);
}

/** The genetic algorithm on the paper's own problem. Returns the resource of each job. */
export function assignJobs(batch: Batch, settings: EvolutionSettings, random: Random, effort: Effort): number[] {
  const { weights, offers } = batch;
  const weighed = (genes: number[]): Individual<number[]> => ({ genes, fitness: fitnessOf(batch, genes) });
  const genome: Genome<number[]> = {
    length: weights.length,
    random: () => weighed(weights.map(() => random.below(offers.length))),
    splice: (front, back, cut) => front.map((gene, job) => (job < cut ? gene : back[job]!)),
    mutate: (genes, mutations) =>
      weighed(genes.map((gene) => (random.next() * genes.length < mutations ? random.below(offers.length) : gene))),
  };
  return evolve(genome, settings, random, effort).genes;
}
