import { UserError } from "../../base/errors.js";
import { Random } from "../../base/random.js";
import type { MethodResult } from "../../cluster/plan.js";
import { goalName } from "../../cluster/scores.js";
import { MOST_NODES } from "../exact/pack.js";
import type { Pheromones } from "../pheromones.js";
import { CUT_SHORT, type PlanOptions, type Proposal } from "../planner.js";
import { methodsIn } from "../registry.js";
import { Schedule } from "../search/schedule.js";
import { type TimeBudget, timeBudgetFor } from "./time-budget.js";
import { type Entry, type Failure, type Job, type Jobs, type JobResult, sharedClock } from "./jobs.js";

/** Work that yields batches of jobs, which may run side by side, and is sent their outcomes in the same order. */
export type Work<Result> = Generator<Job[], Result, JobResult[]>;

/** The name of local search where it starts from no plan. */
const SEARCH = "search";
const EXACT = "exact";
/** A smaller lead than this is rounding. */
const TIE = 1e-12;
/** The share of the best plan's gain that the standing plan must keep, to stay. */
const STILL_GOOD = 0.98;

type Contender = { planner: string; raw: Entry; best: Entry };
type Survey = Jobs["survey"]["output"];

function* ask<Kind extends keyof Jobs>(
  kind: Kind,
  inputs: Jobs[Kind]["input"][],
): Work<JobResult<Jobs[Kind]["output"]>[]> {
  return (yield inputs.map((input) => ({ kind, input }) as Job)) as JobResult<Jobs[Kind]["output"]>[];
}

/** The best plan first. Of equals, the method that needed less help from local search. */
function byMerit(one: Contender, other: Contender): number {
  const lead = (difference: number): number => (Math.abs(difference) > TIE ? difference : 0);
  return lead(one.best.total - other.best.total) || lead(one.raw.total - other.raw.total);
}

/** The methods race, each plan gets a short polish, and all lanes of local search then share the best. */
class Portfolio {
  private readonly contenders: Contender[] = [];
  private readonly failures = new Map<string, Failure>();
  private readonly warnings: string[] = [];
  private readonly pheromones: Pheromones = {};
  private leastNodes: number | undefined;
  private readonly random: Random;
  /** Whether a stage ran to the end of its time. */
  private late = false;

  constructor(
    private readonly options: PlanOptions,
    private readonly survey: Survey,
    private readonly timeBudget: TimeBudget,
  ) {
    this.random = new Random(options.seed);
  }

  *run(): Work<Proposal> {
    const { options, survey, contenders } = this;
    yield* this.race();
    if (options.polish && options.planner === "auto")
      contenders.push({ planner: SEARCH, raw: survey.empty, best: survey.empty });
    // Most unattended rounds end here, and local search would take most of their time.
    const isIdle = survey.isCalm && contenders.every(({ raw }) => raw.solution.tasks.length === 0);
    if (options.polish && survey.budget > 0 && contenders.length > 0 && !isIdle) {
      if (contenders.length > 1) yield* this.polishEach();
      if (this.wantsSolver()) yield* this.solve();
      yield* this.polishBest();
      this.late ||= performance.now() >= this.timeBudget.deadline;
    }
    contenders.sort(byMerit);
    yield* this.keepStandingPlan();
    return yield* this.conclude();
  }

  private *race(): Work<void> {
    const planners = methodsIn(this.options.planner);
    const allowance = this.timeBudget.method;
    const outcomes = yield* ask(
      "method",
      planners.map((planner) => ({ planner, allowance })),
    );
    this.late = sharedClock() >= allowance.until;
    outcomes.forEach((outcome, index) => {
      const planner = planners[index]!;
      if ("output" in outcome) {
        this.contenders.push({ planner, raw: outcome.output, best: outcome.output });
        this.warnings.push(...outcome.output.warnings);
        this.pheromones[planner] = outcome.output.laid;
      } else this.failures.set(planner, outcome);
    });
  }

  private *polishEach(): Work<void> {
    const { allowance, round } = this.timeBudget.trial;
    const entrants = this.contenders.filter(({ planner }) => planner !== SEARCH);
    const shared = { budget: this.survey.budget, seed: this.nextSeed(), round, allowance };
    const outcomes = yield* ask(
      "anneal",
      entrants.map(({ best }) => ({ ...shared, start: best.solution })),
    );
    outcomes.forEach((outcome, index) => {
      if ("output" in outcome) entrants[index]!.best = outcome.output;
      else this.failures.set(SEARCH, outcome);
    });
  }

  /** The solver stops by the clock, so a search that must repeat goes without it. */
  private wantsSolver(): boolean {
    const { planner, goal, iterations } = this.options;
    return (
      planner === "auto" && goalName(goal) === "pack" && iterations === undefined && this.survey.nodes <= MOST_NODES
    );
  }

  private *solve(): Work<void> {
    const start = this.contenders.sort(byMerit)[0]!.best.solution;
    const outcome = (yield* ask("exact", [{ start, allowance: this.timeBudget.exact }]))[0]!;
    if (!("output" in outcome)) return void this.failures.set(EXACT, outcome);
    const { leastNodes, better } = outcome.output;
    this.leastNodes = leastNodes;
    if (better) this.contenders.push({ planner: EXACT, raw: better, best: better });
  }

  private *polishBest(): Work<void> {
    const { contenders } = this;
    const { deadline, lanes } = this.timeBudget;
    const schedule = new Schedule(this.survey.scale, { deadline, iterations: this.options.iterations }, lanes);
    const allowance = { time: Infinity, until: sharedClock(deadline) };
    const search = contenders.find(({ planner }) => planner === SEARCH);
    let { budget } = this.survey;
    for (let rounds = schedule.next(); rounds.length > 0; rounds = schedule.next()) {
      const leader = contenders.sort(byMerit)[0]!;
      const { solution: start, total: before } = leader.best;
      const outcomes = yield* ask(
        "anneal",
        rounds.map((round) => ({ start, budget, round, allowance, seed: this.nextSeed() })),
      );
      let { best } = leader;
      for (const [lane, outcome] of outcomes.entries()) {
        if (!("output" in outcome)) return void this.failures.set(SEARCH, outcome);
        budget = Math.min(budget, outcome.output.budget);
        if (outcome.output.total >= best.total - TIE) continue;
        best = outcome.output;
        // A round from no plan owes nothing to any method.
        ((rounds[lane]!.afresh && search) || leader).best = best;
      }
      budget = Math.max(budget, best.solution.tasks.length);
      schedule.record(before - best.total);
    }
  }

  /** Local search ends on any of many near-equal plans, so without this a recommendation would change in every round. */
  private *keepStandingPlan(): Work<void> {
    const { contenders, options, survey } = this;
    const [leader, maker] = [contenders[0], contenders.find(({ planner }) => planner === options.standing?.planner)];
    if (!leader || !maker || !options.standing?.moves.length) return;
    const outcome = (yield* ask("restore", [options.standing.moves]))[0]!;
    const gainOf = ({ total }: Entry): number => survey.empty.total - total;
    if (!("output" in outcome) || !outcome.output || gainOf(outcome.output) < STILL_GOOD * gainOf(leader.best)) return;
    maker.best = outcome.output;
    contenders.unshift(...contenders.splice(contenders.indexOf(maker), 1));
  }

  /** The first contender's plan that the gate passes. */
  private *conclude(): Work<Proposal> {
    const { contenders, failures, warnings, leastNodes, pheromones } = this;
    const { empty } = this.survey;
    const cutShort = this.options.iterations !== undefined && this.late;
    for (; contenders.length > 0; contenders.shift()) {
      const { planner, best } = contenders[0]!;
      const outcome = (yield* ask("order", [best.solution]))[0]!;
      if (!("output" in outcome)) {
        failures.set(planner, outcome);
        continue;
      }
      const togetherGain = empty.solution.cost - empty.objective - (best.solution.cost - best.objective);
      for (const [name, { failure }] of failures) warnings.push(`The planner ${name} failed: ${failure}`);
      if (cutShort) warnings.push(CUT_SHORT);
      return {
        moves: outcome.output,
        planner,
        methods: this.results(),
        togetherGain,
        leastNodes,
        pheromones,
        warnings,
      };
    }
    const [planner, { failure, curable }] = [...failures][0]!;
    throw curable ? new UserError(failure) : new Error(`The planner ${planner} failed: ${failure}`);
  }

  private results(): MethodResult[] {
    const listed = this.contenders.filter(
      ({ planner, raw, best }, rank) => planner !== SEARCH || best !== raw || !rank,
    );
    // The goals are shares of their scores at the start already, and heat is not.
    const whole = this.options.heat ? this.survey.empty.objective || 1 : 1;
    return listed.map(({ planner, raw, best }) => ({
      planner,
      raw: raw.objective / whole,
      ...(this.options.polish && { polished: best.objective / whole }),
      moves: best.solution.tasks.length,
    }));
  }

  private nextSeed(): number {
    return this.random.below(2 ** 32);
  }
}

/** All the work of one proposal, for that many threads. The time limit runs from `askedAt`, by `performance.now()`. */
export function* portfolio(options: PlanOptions, threads: number, askedAt: number): Work<Proposal> {
  const outcome = (yield* ask("survey", [undefined]))[0]!;
  if (!("output" in outcome)) throw new Error(outcome.failure);
  const survey = outcome.output;
  return yield* new Portfolio(options, survey, timeBudgetFor(options, survey, threads, askedAt)).run();
}
