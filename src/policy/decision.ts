import { type Blocker, blockedBy, stopsAPlan } from "../cluster/blocker.js";
import { judge } from "../cluster/gate.js";
import type { Plan } from "../cluster/plan.js";
import { goalName } from "../cluster/scores.js";
import type { Snapshot } from "../cluster/snapshot.js";
import type { Settings } from "../config/settings.js";
import { describePlan, optionsFor, type PlanSettings } from "../planners/make-plan.js";
import { type HeatWeights, loadHeatModel, weightsOf } from "../planners/model/heat-network.js";
import { Heat } from "../planners/model/heat.js";
import { type HistoryOf, profilesOf } from "../planners/model/profiles.js";
import { CUT_SHORT, type Proposal, type Proposer } from "../planners/planner.js";
import {
  emptyNodes,
  movesLeftThisHour,
  needsACause,
  type Past,
  whyDataIsUnfit,
  whyGainIsTooSmall,
  whyResting,
  withBlockers,
  withPolicyBlockers,
  withReturnsBarred,
  withUnmeasuredBlocked,
} from "./policy.js";
import type { SafetyChecks } from "./safety.js";

/** What an unattended round decides, as a pure function: the daemon, `rebalance` and `compare` all run this. */

export type Situation = {
  snapshot: Snapshot;
  past: Past;
  now: number;
  unsteady?: string;
  paused?: string;
  safetyChecks?: SafetyChecks;
};
export type RoundSettings = { policy: Settings["policy"]; plan: PlanSettings };
export type RoundOptions = { allowEstimates?: boolean; heatWeights?: HeatWeights };
export type Decision = { plan: Plan; objection?: Blocker };

/** A swarm is lopsided when its remembered load has this much imbalance. */
const LOPSIDED = 0.12;
/** Evening that out is worth the restarts when one plan removes this share of the imbalance. */
const CURED = 0.6;
/** The plan must also remove this share over the remembered load, or it would even out a passing spike. */
const LASTING = 0.5;
/** The share of a plan's gain that a shorter one must keep, to take its place. */
const NEARLY_ALL = 0.85;
/** A search against heat has few tasks in play, and has converged by then. */
const COOLING_ITERATIONS = 10;
/** A round recurs on a busy manager, so it takes only these parts of the time limit: for the goal, each shorter try, and heat. */
const SHARE_OF_TIME = { whole: 0.125, shorter: 0.04, cooling: 0.125 };
const NO_CAUSE = "The plan relieves no hot node and fills no empty one (policy.trigger).";

export function objectionTo(
  { snapshot, past, now, unsteady, paused, safetyChecks }: Situation,
  { policy }: RoundSettings,
  options: RoundOptions,
): Blocker | undefined {
  // Whoever paused it, or set the window, expects silence, whatever state the swarm is in meanwhile.
  return (
    blockedBy("paused", paused) ??
    safetyChecks?.wait ??
    blockedBy("unsteady", unsteady) ??
    safetyChecks?.alarm ??
    blockedBy("unfit-data", options.allowEstimates ? undefined : whyDataIsUnfit(snapshot)) ??
    blockedBy("cooldown", whyResting(past, policy, now, snapshot.nodes.length))
  );
}

/** The policy says whether to act and what for. The planners choose every move. */
export class Round {
  private readonly objection: Blocker | undefined;
  private readonly snapshot: Snapshot;
  private readonly settings: RoundSettings;
  private readonly heat: Heat;
  private readonly empty: Set<string>;
  private forGoal: Plan | undefined;

  constructor(
    private readonly situation: Situation,
    historyOf: HistoryOf,
    settings: RoundSettings,
    options: RoundOptions = {},
  ) {
    const { past, now } = situation;
    const { policy, plan } = settings;
    this.objection = objectionTo(situation, settings, options);
    const checked = withBlockers(situation.snapshot, ({ name }) =>
      [situation.safetyChecks?.holds.get(name) ?? []].flat(),
    );
    const held = withReturnsBarred(withPolicyBlockers(checked, past, policy, now), past, policy, now);
    // A round that will not act anyway still shows the best plan that its data allows.
    this.snapshot =
      options.allowEstimates || (this.objection && stopsAPlan(this.objection)) ? held : withUnmeasuredBlocked(held);
    const maxMoves = Math.min(plan.maxMoves, movesLeftThisHour(past, policy, now, held.nodes.length) || Infinity);
    this.settings = { policy, plan: { ...plan, maxMoves } };
    const profiles = profilesOf(this.snapshot, historyOf);
    const weights = options.heatWeights ?? weightsOf(loadHeatModel());
    this.heat = new Heat(this.snapshot, { profiles, threshold: policy.hot, price: policy.minRelief, weights });
    this.empty = emptyNodes(held);
  }

  /** The plan to carry out, if there is one. */
  async planToAct(propose: Proposer): Promise<Plan | undefined> {
    if (this.objection) return undefined;
    const { policy, plan } = this.settings;
    if (needsACause(policy, plan.goal) && goalName(plan.goal) === "balance")
      return (await this.evenOut(propose)) ?? (await this.cool(propose));
    const whole = await this.planForGoal(propose);
    return this.whyNot(whole) === undefined ? whole : undefined;
  }

  /** The plan to carry out, or else the best plan for the goal and why it is only shown. */
  async decide(propose: Proposer): Promise<Decision> {
    const acting = await this.planToAct(propose);
    if (acting) return { plan: acting };
    const plan = this.forGoal ?? (await this.planForGoal(propose));
    return { plan, objection: this.objection ?? { code: "not-worth-it", reason: this.whyNot(plan) ?? NO_CAUSE } };
  }

  private async planForGoal(propose: Proposer): Promise<Plan> {
    return (this.forGoal = await this.search(propose, this.settings.plan, this.timeFor("whole")));
  }

  private async search(propose: Proposer, settings: PlanSettings, timeLimit: number): Promise<Plan> {
    return this.describe(await propose(this.snapshot, { ...optionsFor(this.snapshot, settings), timeLimit }));
  }

  /** With `plan.iterations`, a search keeps the whole time limit, so that it repeats. */
  private timeFor(search: keyof typeof SHARE_OF_TIME): number {
    const { iterations, timeLimit } = this.settings.plan;
    return (iterations === undefined ? SHARE_OF_TIME[search] : 1) * timeLimit;
  }

  /** The moves that remove more foreseen heat than they cost. */
  private async cool(propose: Proposer): Promise<Plan | undefined> {
    const { heat, snapshot } = this;
    const { plan } = this.settings;
    if (heat.worthMoving().length === 0) return undefined;
    const iterations = plan.iterations ?? COOLING_ITERATIONS;
    const timeLimit = this.timeFor("cooling");
    const proposal = await propose(snapshot, {
      ...plan,
      goal: {},
      heat: heat.brief,
      minGain: 0,
      iterations,
      timeLimit,
    });
    if (heat.after(proposal.moves) >= heat.after([])) return undefined;
    // Nobody asked for this search to repeat, unless the iterations are the user's.
    const warnings = proposal.warnings?.filter((warning) => plan.iterations !== undefined || warning !== CUT_SHORT);
    return this.withForesight(this.describe({ ...proposal, warnings }));
  }

  /** A plan that refills an empty node, or evens out a swarm that is hot because it has long been lopsided. */
  private async evenOut(propose: Proposer): Promise<Plan | undefined> {
    const isLopsided = this.heat.hasCurableNode && this.heat.imbalanceAfter([]) > LOPSIDED;
    if (this.empty.size === 0 && !isLopsided) return undefined;
    const whole = await this.planForGoal(propose);
    if (this.whyNot(whole) !== undefined) return undefined;
    return this.fillsEmptyNode(whole) || this.curesLopsidedness(whole)
      ? this.withoutFineTuning(whole, propose)
      : undefined;
  }

  private curesLopsidedness({ gain, moves }: Plan): boolean {
    const { heat, settings } = this;
    return (
      gain >= CURED &&
      heat.imbalanceAfter(moves) <= (1 - LASTING) * heat.imbalanceAfter([]) &&
      heat.after(moves) < settings.policy.minRelief * moves.length
    );
  }

  /** A few moves buy most of a lopsided swarm's gain, and the rest chase noise. This bisects for those few. */
  private async withoutFineTuning(whole: Plan, propose: Proposer): Promise<Plan> {
    const { heat, settings } = this;
    if (settings.plan.minGain !== undefined) return whole;
    const doesAsWell = (plan: Plan): boolean =>
      this.whyNot(plan) === undefined &&
      plan.gain >= NEARLY_ALL * whole.gain &&
      heat.after(plan.moves) < heat.after(whole.moves) + settings.policy.minRelief;
    let [shortest, tooFew] = [whole, 0];
    while (tooFew + 1 < shortest.moves.length) {
      const maxMoves = Math.floor((tooFew + shortest.moves.length) / 2);
      const plan = await this.search(propose, { ...settings.plan, maxMoves }, this.timeFor("shorter"));
      // Each further move buys less, so a plan that falls far short rules out the next lengths too.
      const needed = Math.ceil(
        (maxMoves * NEARLY_ALL * whole.gain) / Math.max(plan.gain, (maxMoves / whole.moves.length) * whole.gain),
      );
      if (doesAsWell(plan)) shortest = plan;
      else tooFew = Math.max(maxMoves, needed - 1);
    }
    return shortest;
  }

  private whyNot(plan: Plan): string | undefined {
    const { policy } = this.settings;
    if (plan.moves.length === 0) return "There is nothing to move.";
    if (needsACause(policy, this.settings.plan.goal) && !this.fillsEmptyNode(plan) && !this.coolsHotNode(plan))
      return NO_CAUSE;
    return whyGainIsTooSmall(plan, policy);
  }

  private fillsEmptyNode({ moves }: Plan): boolean {
    return moves.some((move) => this.empty.has(move.to));
  }

  private coolsHotNode({ moves }: Plan): boolean {
    return this.heat.hasHotNode && this.heat.after(moves) < this.heat.after([]);
  }

  /** The load of the moment does not explain a move off a node that is not hot yet. */
  private withForesight(plan: Plan): Plan {
    const targets = new Set(plan.moves.map((move) => move.to));
    const moves = plan.moves.map((move) => {
      const { hostname, before } = plan.nodes.find(({ id }) => id === move.from)!;
      if (targets.has(move.from) || Math.max(before.cpu, before.memory) > this.settings.policy.hot) return move;
      const figures = move.reason.startsWith(`${hostname} `) ? `; now ${move.reason}` : "";
      return { ...move, reason: `${hostname} is likely to run hot, by its replicas' history${figures}` };
    });
    return { ...plan, moves };
  }

  private describe(proposal: Proposal): Plan {
    const [fault] = judge(this.snapshot, proposal.moves, this.settings.plan.maxMoves);
    if (fault) throw new Error(`The gate refused the plan of ${proposal.planner}: ${fault.reason}`);
    return describePlan(this.snapshot, proposal, this.settings.plan, this.situation.now);
  }
}
