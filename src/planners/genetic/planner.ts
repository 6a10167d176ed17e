import type { Random } from "../../base/random.js";
import type { Draft, Solution } from "../model/draft.js";
import type { Planner } from "../planner.js";
import { MoveSampler } from "../search/move-sampler.js";
import { type EvolutionSettings, evolve, type Genome, type Individual } from "./evolution.js";

const REBALANCING: EvolutionSettings = {
  population: 20,
  selection: true,
  crossoverRate: 0.8,
  mutations: 2,
  stallLimit: 200,
};

/** A new gene is the best of so many random ones. */
const DRAWS = 24;
/** A chromosome takes no more new genes after so many tries in a row that found none worth a move. */
const EMPTY_TRIES = 2;
const GENERATIONS_A_SURVEY = 10;

type Gene = { task: number; node: number };

/** The paper's vector of a node for each task, kept short: only the genes that differ from today's placement. */
type Chromosome = readonly Gene[];

class Replanning implements Genome<Chromosome> {
  readonly length: number;
  /** Fitness includes the goal's guide, so the best plan need not be the fittest. */
  best: { plan: Solution; total: number };
  private readonly sampler: MoveSampler;

  constructor(
    private readonly draft: Draft,
    private readonly chance: Random,
  ) {
    this.length = draft.problem.tasks.length;
    this.best = { plan: draft.save(), total: draft.total };
    this.sampler = new MoveSampler(draft, chance);
    this.sampler.survey();
  }

  random(): Individual<Chromosome> {
    return this.mutate([], 0);
  }

  splice(front: Chromosome, back: Chromosome, cut: number): Chromosome {
    return [...front.filter(({ task }) => task < cut), ...back.filter(({ task }) => task >= cut)];
  }

  /** A gene that mutates sends its task home, and the moves that are left over go to new genes. */
  mutate(genes: Chromosome, mutations: number): Individual<Chromosome> {
    const { draft, chance } = this;
    const rate = Math.min(0.5, mutations / genes.length);
    this.express(genes.filter(() => chance.next() >= rate));
    for (let empty = 0; empty < EMPTY_TRIES && draft.moves < draft.budget;) empty = this.addGene() ? 0 : empty + 1;
    if (draft.total < this.best.total - 1e-12) this.best = { plan: draft.save(), total: draft.total };
    const { moved, at } = draft.layout;
    return { genes: moved.map((task) => ({ task, node: at[task]! })), fitness: -draft.energy };
  }

  observe(fittest: Chromosome, generation: number): void {
    if (generation % GENERATIONS_A_SURVEY !== 0) return;
    this.express(fittest);
    this.sampler.survey();
  }

  /** Makes the moves that the rules and the budget allow. One that is refused may fit once the others are made. */
  private express(genes: Chromosome): void {
    const { draft } = this;
    const isRefused = ({ task, node }: Gene): boolean => draft.moves < draft.budget && !draft.attempt(task, node);
    draft.load();
    const ordered = genes.length > draft.budget ? this.chance.shuffle(genes.slice()) : genes;
    ordered.filter(isRefused).forEach(isRefused);
  }

  private addGene(): boolean {
    const { draft, sampler } = this;
    let best: Gene | undefined;
    let least = 0;
    for (let draw = 0; draw < DRAWS; draw++) {
      const task = sampler.task();
      const node = sampler.target(task);
      if (!draft.layout.admits(task, node)) continue;
      const change = draft.change(task, node);
      if (change >= least - 1e-12 || !draft.layout.fits(task, node)) continue;
      best = { task, node };
      least = change;
    }
    return best !== undefined && draft.attempt(best.task, best.node);
  }
}

/** The genetic algorithm, from today's placement. `selection: false` switches its learning off. */
export function geneticPlanner(options: Partial<EvolutionSettings> = {}): Planner {
  const settings = { ...REBALANCING, ...options };
  return (draft, random, effort) => {
    if (draft.budget === 0) return draft.save();
    draft.guide(1);
    const genome = new Replanning(draft, random);
    evolve(genome, settings, random, effort);
    draft.guide(0);
    draft.load(genome.best.plan);
    return draft.save();
  };
}
