import type { Random } from "../../base/random.js";
import type { Effort } from "../planner.js";

export type EvolutionSettings = {
  population: number;
  /** Off, parents are drawn evenly and the fittest has no place kept for it. */
  selection: boolean;
  /** The share of pairs that are crossed; the others are copied. */
  crossoverRate: number;
  /** How many of a child's genes mutate, on average. */
  mutations: number;
  /** The population has converged after this many generations in a row without a fitter member. */
  stallLimit: number;
};

/** Higher fitness is better. */
export type Individual<Genes> = { genes: Genes; fitness: number };

/** What evolves: the paper's assignment of jobs, or a plan from today's placement. No call may change its arguments. */
export type Genome<Genes> = {
  /** The number of genes. */
  readonly length: number;
  random(): Individual<Genes>;
  /** The genes of `front` before the cut, and those of `back` from there on. */
  splice(front: Genes, back: Genes, cut: number): Genes;
  /** Mutates so many genes on average, and weighs the outcome. */
  mutate(genes: Genes, mutations: number): Individual<Genes>;
  /** Told of each generation's fittest before its children are made. */
  observe?(fittest: Genes, generation: number): void;
};

/**
 * A roulette wheel, which draws positions. Fitness is counted from the least fit, because members that differ by a
 * percent would otherwise have all but equal slices.
 */
export function roulette(fitnesses: readonly number[], random: Random): () => number {
  const least = Math.min(...fitnesses);
  let total = 0;
  const edges = fitnesses.map((fitness) => (total += fitness - least));
  return () => {
    if (total === 0) return random.below(edges.length);
    const ball = random.next() * total;
    return edges.findIndex((edge) => ball < edge);
  };
}

function fittestOf<Genes>(members: readonly Individual<Genes>[]): Individual<Genes> {
  return members.reduce((best, member) => (member.fitness > best.fitness ? member : best));
}

/** The paper's Figure 2. Returns the fittest individual that ever lived. An iteration is a generation. */
export function evolve<Genes>(
  genome: Genome<Genes>,
  { population, selection, crossoverRate, mutations, stallLimit }: EvolutionSettings,
  random: Random,
  { deadline, iterations = Infinity }: Effort,
): Individual<Genes> {
  const hasTime = (): boolean => performance.now() < deadline;
  const breed = (parents: readonly Individual<Genes>[]): Individual<Genes>[] => {
    const spin = roulette(
      parents.map(({ fitness }) => (selection ? fitness : 0)),
      random,
    );
    const children = selection ? [fittestOf(parents)] : [];
    do {
      const [mother, father] = [parents[spin()]!.genes, parents[spin()]!.genes];
      const cut = random.next() < crossoverRate ? 1 + random.below(genome.length - 1) : genome.length;
      children.push(genome.mutate(genome.splice(mother, father, cut), mutations));
      if (children.length < population) children.push(genome.mutate(genome.splice(father, mother, cut), mutations));
    } while (children.length < population && hasTime());
    return children;
  };

  let members = [genome.random()];
  while (members.length < population && hasTime()) members.push(genome.random());
  let best = fittestOf(members);
  for (let generation = 0, stale = 0; generation < iterations && stale < stallLimit && hasTime(); generation++) {
    genome.observe?.(fittestOf(members).genes, generation);
    members = breed(members);
    const fittest = fittestOf(members);
    stale = fittest.fitness > best.fitness + 1e-12 ? 0 : stale + 1;
    if (stale === 0) best = fittest;
  }
  return best;
}
