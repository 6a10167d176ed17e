import { sum } from "../../base/collections.js";
import { GOALS, goalScale, goalsIn, SCORE_OF_GOAL, type Scores } from "../../cluster/scores.js";
import type { Draft } from "../model/draft.js";
import { CrossTraffic } from "../model/terms/cross-traffic.js";
import { Dissatisfaction } from "../model/terms/dissatisfaction.js";
import { FailureRisk } from "../model/terms/failure-risk.js";
import { Imbalance } from "../model/terms/imbalance.js";
import { NodesUsed, Scatter } from "../model/terms/nodes-used.js";
import { Separation } from "../model/terms/separation.js";
import { LoadView } from "./views/load.js";
import { CompanionView, PeerView } from "./views/neighbours.js";
import { AppealView, CrowdView, RiskView } from "./views/nodes.js";
import type { Skill } from "./views/view.js";

export const SKILL_NAMES = [...GOALS, "together"] as const;
export type SkillName = (typeof SKILL_NAMES)[number];

/** Each has one network, which all moves share. */
export const SKILLS: Record<SkillName, Skill> = {
  balance: { View: LoadView, Score: Imbalance, width: 32 },
  traffic: { View: PeerView, Score: CrossTraffic, width: 8 },
  pack: { View: CrowdView, Score: NodesUsed, Guide: Scatter, width: 16 },
  reliability: { View: RiskView, Score: FailureRisk, width: 12 },
  cost: { View: AppealView, Score: Dissatisfaction, width: 24 },
  together: { View: CompanionView, Score: Separation, width: 12 },
};

export type SkillMix = { name: SkillName; weight: number }[];

/** The skills that an empty draft's objective calls for, each with what a unit of its score adds to that. */
export function skillsFor({ brief: { goal: mix }, layout, problem }: Draft): SkillMix {
  const goals = goalsIn(mix).map((name) => {
    const before = { [SCORE_OF_GOAL[name]]: new SKILLS[name].Score(layout).measure() } as Scores;
    return { name, weight: goalScale(mix, name, before) };
  });
  if (problem.companions.every((groups) => groups.length === 0)) return goals;
  return [...goals, { name: "together", weight: Math.max(1, sum(goals.map(({ weight }) => weight))) }];
}
