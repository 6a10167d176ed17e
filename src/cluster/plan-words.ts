import { percent, plural } from "../base/text.js";
import { HOT } from "./eligibility.js";
import type { Move, Plan } from "./plan.js";
import { GOALS, SCORE_OF_GOAL, type Scores } from "./scores.js";
import type { DataQuality } from "./snapshot.js";

/** The words for a plan that the terminal and the dashboard share. */

const SCORE_WORDS: Record<keyof Scores, [name: string, format: (score: number) => string]> = {
  imbalance: ["imbalance", (score) => score.toFixed(score < 0.01 ? 4 : 3)],
  peak: ["peak", percent],
  crossTraffic: ["traffic between nodes", percent],
  nodesUsed: ["nodes in use", String],
  failureRisk: ["failure risk", (score) => `${(score * 100).toFixed(2)}%`],
  dissatisfaction: ["dissatisfaction", (score) => score.toFixed(3)],
};

export const DATA_WORDS: Record<DataQuality, string> = {
  measured: "measured",
  thin: "measured briefly",
  stale: "stale (agent silent)",
  estimated: "estimated (no agent)",
};

const IDLE_CAUSES: Record<string, string> = {
  traffic: "No service can get closer to its peers without bunching up or making a node hot.",
  pack: "No node can be emptied without moving a pinned task, bunching replicas up or making a node hot.",
  reliability: "No node with a lower failure rate can take a task.",
};

function scoresText({ goal, before, after, moves }: Plan): string {
  const scores = GOALS.filter((name) => goal.includes(name)).map((name) => SCORE_OF_GOAL[name]);
  const texts = [...scores, "peak" as const].map((score) => {
    const [name, format] = SCORE_WORDS[score];
    return `${name} ${format(before[score])}${moves.length > 0 ? ` → ${format(after[score])}` : ""}`;
  });
  return texts.join(", ");
}

export function verdictLine(plan: Plan): string {
  const scores = scoresText(plan);
  switch (plan.verdict) {
    case "moves":
      return `${plural(plan.moves.length, "move")}: ${scores}.`;
    case "balanced":
      return plan.goal === "balance"
        ? `Balanced: no move is worth a restart (${scores}).`
        : `Nothing to do for the goal ${plan.goal} (${scores}). ${IDLE_CAUSES[plan.goal] ?? "No allowed move gains enough."}`;
    case "blocked":
      return `Blocked: no allowed move helps enough (${scores}).${plan.before.peak > HOT ? "" : " No node is hot."}`;
    case "no-data":
      return plan.goal === "traffic" && plan.before.crossTraffic === 0
        ? "No data: no traffic between services is known."
        : `No data: too little load is measured to find a move (${scores}).`;
  }
}

export function replicaName({ service, slot }: Pick<Move, "service" | "slot">): string {
  return slot ? `${service}.${slot}` : service;
}
