// The schedulers that compete on the job stream. Each takes a generator and gives a Strategy.
import { sum, variance } from "../../dist/base/collections.js";
import { multioptScore } from "../baselines/multiopt.js";
import { nsga2 } from "../baselines/nsga2.js";
import { assignJobs, fitnessOf, PAPER_EVOLUTION } from "./assignment.js";

const genetic = (settings) => (random) => (round) => assignJobs(round, settings, random, { deadline: Infinity });

/** Gives each job in turn the offer with the least `costOf`, which sees the jobs before it. Ties fall at random. */
const oneByOne = (costOf) => (random) => (round) => {
  const offers = round.offers.map((offer, position) => ({ ...offer, position }));
  const chosen = [];
  for (const work of round.works) {
    const costs = random.shuffle(offers).map((offer) => costOf(offer, { work, round, chosen, random }));
    const best = offers[costs.indexOf(Math.min(...costs))];
    best.running++;
    best.backlog += work;
    chosen.push(best.position);
  }
  return chosen;
};

/** Multiopt needs a capacity: the work that a resource does in this many seconds. */
const HORIZON = 60;

function multiopt({ backlog, speed }, { work }) {
  const [cpu, neededCpu] = [backlog, work].map((amount) => amount / (speed * HORIZON));
  return -multioptScore({ cpu, neededCpu, memory: 0, neededMemory: 0, related: 0 });
}

/** NSGA-II on balance and failures, as jobs do not talk to each other. Of its last front, the most satisfying wins. */
const gaMoca = (random) => (round) => {
  const { offers, works } = round;
  const anywhere = () => random.below(offers.length);
  const scored = (genome) => {
    const loads = offers.map(({ backlog, speed }) => backlog / speed);
    genome.forEach((offer, job) => (loads[offer] += works[job] / offers[offer].speed));
    return { genome, objectives: [variance(loads), sum(genome.map((offer) => offers[offer].failureRate))] };
  };
  const breed = (mother, father) => {
    const cut = random.below(works.length + 1);
    const child = [...mother.slice(0, cut), ...father.slice(cut)];
    if (random.next() < 0.25) child[random.below(child.length)] = anywhere();
    return scored(child);
  };
  // A stream's rounds hold two jobs or so, which a small population searches in full.
  const size = Math.min(200, 10 * works.length);
  const species = { spawn: () => scored(works.map(anywhere)), breed };
  const front = nsga2(species, { population: size, generations: size / 2 }, random, { deadline: Infinity });
  return front.map(({ genome }) => genome).sort((a, b) => fitnessOf(round, b) - fitnessOf(round, a))[0];
};

/** `stallLimit` is the generations that the genetic algorithm waits for a fitter member. */
export const strategies = (stallLimit) => ({
  Genetic: genetic({ ...PAPER_EVOLUTION, stallLimit }),
  "Genetic, no selection": genetic({ ...PAPER_EVOLUTION, stallLimit, selection: false }),
  "Greedy on eq. 6": oneByOne(({ position }, { round, chosen }) => -fitnessOf(round, [...chosen, position])),
  "Least load": oneByOne(({ backlog, speed }) => backlog / speed),
  Spread: oneByOne(({ running }) => running),
  Multiopt: oneByOne(multiopt),
  GA_MOCA: gaMoca,
  Random: oneByOne((_, { random }) => random.next()),
});
