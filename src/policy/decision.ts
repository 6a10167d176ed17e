import { judge } from "../cluster/gate.js";
import type { Relocation } from "../cluster/placement.js";
import type { Plan } from "../cluster/plan.js";
import { goalName } from "../cluster/scores.js";
import type { Snapshot } from "../cluster/snapshot.js";
import type { Settings } from "../config/settings.js";
import { describePlan, optionsFor, type PlanSettings } from "../planners/make-plan.js";
import type { PlanOptions, Proposal } from "../planners/planner.js";
import type { Recall } from "./heat.js";
import {
  emptyNodes,
  movesLeftThisHour,
  needsACause,
  type Past,
  returnBar,
  whyDataIsUnfit,
  whyGainIsTooSmall,
  whyResting,
  withHolds,
  withPolicyHolds,
  withUnmeasuredHeld,
} from "./policy.js";
import { Relief } from "./relief.js";
import type { Caution } from "./safety.js";

/** What an unattended round decides, as a pure function: the daemon, `rebalance` and `compare` all run this. */

export type Situation = {
  snapshot: Snapshot;
  past: Past;
  now: number;
  unsteady?: string;
  paused?: string;
  caution?: Caution;
};
export type RoundSettings = { policy: Settings["policy"]; plan: PlanSettings };
export type RoundOptions = { allowEstimates?: boolean };
/**
 * `alarming` marks an objection that will not pass by itself, or that says the swarm is unwell.
 * A `binding` one also stops a plan that has begun.
 */
export type Objection = { reason: string; alarming: boolean; binding?: boolean };
export type Decision = { plan: Plan; objection?: Objection };
export type Proposer = (snapshot: Snapshot, options: PlanOptions) => Proposal | Promise<Proposal>;

/** A swarm is lopsided when one plan removes this share of its imbalance. Evening that out is worth the restarts. */
const LOPSIDED = 0.6;
/** The plan must also remove this share over the remembered load, or it would even out a passing spike. */
const LASTING = 0.5;
/** The share of a plan's gain that a shorter one must keep, to take its place. */
const NEARLY_ALL = 0.85;
const NO_CAUSE = "The plan relieves no hot node and fills no empty one (policy.trigger).";

export function objectionTo(
  { snapshot, past, now, unsteady, paused, caution }: Situation,
  { policy }: RoundSettings,
  options: RoundOptions,
): Objection | undefined {
  // Whoever paused it, or set the window, expects silence, whatever state the swarm is in meanwhile.
  const wait = paused ?? caution?.wait;
  if (wait !== undefined) return { reason: wait, alarming: false, binding: true };
  const alarm = unsteady ?? caution?.alarm ?? (options.allowEstimates ? undefined : whyDataIsUnfit(snapshot));
  const reason = alarm ?? whyResting(past, policy, now, snapshot.nodes.length);
  return reason === undefined ? undefined : { reason, alarming: alarm !== undefined, binding: alarm !== undefined };
}

export class Round {
  private readonly objection: Objection | undefined;
  private readonly snapshot: Snapshot;
  private readonly settings: RoundSettings;
  private readonly relief: Relief;
  private readonly empty: Set<string>;
  /** The moves that cool the swarm, found without the planner. */
  private readonly cooling: Relocation[];

  constructor(
    private readonly situation: Situation,
    recall: Recall,
    settings: RoundSettings,
    options: RoundOptions = {},
  ) {
    const { past, now } = situation;
    const { policy, plan } = settings;
    this.objection = objectionTo(situation, settings, options);
    const cautious = withHolds(situation.snapshot, ({ name }) => [situation.caution?.holds.get(name) ?? []].flat());
    const held = withPolicyHolds(cautious, past, policy, now);
    // A round that will not act anyway still shows the best plan that its data allows.
    this.snapshot = options.allowEstimates || this.objection?.binding ? held : withUnmeasuredHeld(held);
    const maxMoves = Math.min(plan.maxMoves, movesLeftThisHour(past, policy, now, held.nodes.length) || Infinity);
    this.settings = { policy, plan: { ...plan, maxMoves } };
    const isBarred = returnBar(past, policy, now);
    this.relief = new Relief(this.snapshot, { recall, hot: policy.hot, price: policy.minRelief, maxMoves, isBarred });
    this.empty = emptyNodes(held);
    this.cooling = this.relievesOnly && !this.objection ? this.relief.plan() : [];
  }

  /** False when the round will hold still whatever the planner proposes, so that a replay need not ask it. */
  get mayAct(): boolean {
    return !this.objection && (this.heedsPlanner || this.cooling.length > 0);
  }

  /** False when the planner's proposal would be shown at most, and never carried out. */
  get heedsPlanner(): boolean {
    return !this.relievesOnly || this.relief.hasHotNode || this.empty.size > 0;
  }

  private get relievesOnly(): boolean {
    const { policy, plan } = this.settings;
    return needsACause(policy, plan.goal) && goalName(plan.goal) === "balance";
  }

  async decide(propose: Proposer): Promise<Decision> {
    const proposal = await propose(this.snapshot, optionsFor(this.snapshot, this.settings.plan));
    const whole = this.describe(this.allowedPart(proposal));
    if (this.objection) return { plan: whole, objection: this.objection };

    const reason = this.whyNot(whole);
    if (this.relievesOnly && (reason !== undefined || !this.fillsEmptyNode(whole))) {
      const few = this.fewestMoves(whole, proposal);
      if (few.moves.length > 0 && (reason !== undefined || !this.isWorthEveningOut(whole, few.moves)))
        return { plan: this.withForesight(this.describe(few)) };
      if (reason === undefined && !this.isWorthEveningOut(whole, few.moves))
        return { plan: whole, objection: { reason: NO_CAUSE, alarming: false } };
    }
    if (reason !== undefined) return { plan: whole, objection: { reason, alarming: false } };
    return { plan: this.relievesOnly ? await this.withoutFineTuning(whole, propose) : whole };
  }

  private allowedPart(proposal: Proposal): Proposal {
    const moves = this.relief.allowedPart(proposal.moves);
    return moves.length === proposal.moves.length ? proposal : { ...proposal, moves, togetherGain: 0 };
  }

  /** A few moves buy most of a lopsided swarm's gain, and the rest chase noise. This bisects for those few. */
  private async withoutFineTuning(whole: Plan, propose: Proposer): Promise<Plan> {
    const { relief, settings, snapshot } = this;
    if (settings.plan.minGain !== undefined) return whole;
    const doesAsWell = (plan: Plan): boolean =>
      this.whyNot(plan) === undefined &&
      plan.gain >= NEARLY_ALL * whole.gain &&
      relief.heatAfter(plan.moves) < relief.heatAfter(whole.moves) + settings.policy.minRelief;
    let [shortest, tooFew] = [whole, 0];
    while (tooFew + 1 < shortest.moves.length) {
      const maxMoves = Math.floor((tooFew + shortest.moves.length) / 2);
      const options = optionsFor(snapshot, { ...settings.plan, maxMoves });
      const plan = this.describe(this.allowedPart(await propose(snapshot, options)));
      if (doesAsWell(plan)) shortest = plan;
      else tooFew = maxMoves;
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
    return this.relief.hasHotNode && this.relief.heatAfter(moves) < this.relief.heatAfter([]);
  }

  private isWorthEveningOut(whole: Plan, few: readonly Relocation[]): boolean {
    const { relief, settings } = this;
    return (
      whole.gain >= LOPSIDED &&
      relief.imbalanceAfter(whole.moves) <= (1 - LASTING) * relief.imbalanceAfter([]) &&
      relief.heatAfter(whole.moves) < relief.heatAfter(few) + settings.policy.minRelief
    );
  }

  /** The planner's moves cut down to those that cool, unless the policy's own do better. */
  private fewestMoves(whole: Plan, proposal: Proposal): Proposal {
    const cost = (moves: Relocation[]): number =>
      this.relief.heatAfter(moves) + this.settings.policy.minRelief * moves.length;
    const cut = this.relief.hasHotNode ? this.relief.plan(whole.moves) : this.cooling;
    const chosen = cost(cut) < cost(this.cooling) - 1e-9 ? { moves: cut } : { moves: this.cooling, planner: "relief" };
    return { ...proposal, ...chosen, togetherGain: 0 };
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
