import type { Observation, Resources } from "../../allocation/types.js";
import { mean, sum } from "../../base/collections.js";
import { Random } from "../../base/random.js";
import { meanResponse, responsePercentile, type Responses } from "./distribution.js";
import { observe } from "./observe.js";
import { meanTimes, responsesOf, useOf, type Grant } from "./performance.js";
import { share } from "./sharing.js";
import { momentOf, type Moment, type Scenario } from "./world.js";

/** A scenario, interval by interval. The first runs with no limits, to give the first observation. */
export class Episode {
  /** Of the interval that has just ended. */
  observation: Observation;
  /** The truth of the interval that has just ended, and of the one to be decided. */
  past: Moment;
  coming: Moment | undefined;
  private interval = 1;

  constructor(
    private readonly scenario: Scenario,
    private readonly random: Random,
  ) {
    this.past = this.momentAt(0)!;
    this.coming = this.momentAt(1);
    this.observation = observe(this.past, share(this.past.stations, scenario.world.budget), undefined, random);
  }

  /** Runs the coming interval, with `amounts` as partitions, or as weights when idle capacity is `lent`. */
  advance(amounts: readonly Resources[], lent: boolean): readonly Grant[] {
    const moment = this.coming!;
    const grants = lent ? share(moment.stations, moment.world.budget, amounts) : amounts;
    this.observation = observe(moment, grants, amounts, this.random);
    this.past = moment;
    this.coming = this.momentAt(++this.interval);
    return grants;
  }

  private momentAt(interval: number): Moment | undefined {
    const rates = this.scenario.load[interval];
    return rates && momentOf(this.scenario.world, rates);
  }
}

/** Puts a decision by service name in the order of the stations. */
export function byStation({ stations }: Moment, amountOf: (service: string) => Resources): Resources[] {
  return stations.map(({ model }) => amountOf(model.name));
}

/** One run's way of deciding. Only the oracle may look at `episode.coming`'s load. */
export type Scheme = { decide: (episode: Episode) => Resources[]; lends?: boolean };

export type EpisodeScore = {
  /** The mean over intervals. A batch job's normalised product is its speed, as a part of full speed. */
  gnp: number;
  /** Milliseconds, over all requests. */
  mean: number;
  p95: number;
  /** The part of the intervals in which an application with requests met its SLO. */
  met: number;
  /** What batch jobs used of the CPU that the others left. */
  batchCpu: number;
};

export function runEpisode(scenario: Scenario, scheme: Scheme, seed: number): EpisodeScore {
  const { applications, budget } = scenario.world;
  const episode = new Episode(scenario, new Random(seed));
  const [gnps, met, batchCpu, responses]: [number[], number[], number[], Responses[]] = [[], [], [], []];
  while (episode.coming) {
    const grants = episode.advance(scheme.decide(episode), scheme.lends ?? false);
    const moment = episode.past;
    const products = meanTimes(moment, grants).map((time, index) => applications[index]!.slo / time);
    gnps.push(sum(products));
    met.push(...products.filter((_, at) => applications[at]!.routes.length > 0).map((product) => Number(product >= 1)));
    responses.push(...responsesOf(moment, grants));
    const cpu = { batch: 0, other: 0 };
    moment.stations.forEach(
      (station, at) => (cpu[station.model.appetite ? "batch" : "other"] += useOf(station, grants[at]!).cpu),
    );
    batchCpu.push(cpu.batch > 0 ? cpu.batch / (budget.cpu - cpu.other) : 0);
  }
  const times = { mean: meanResponse(responses), p95: responsePercentile(responses, 95) };
  return { gnp: mean(gnps), ...times, met: mean(met), batchCpu: mean(batchCpu) };
}
