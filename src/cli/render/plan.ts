import { nameList, percent, plural } from "../../base/text.js";
import { formatDuration, SECOND } from "../../base/units.js";
import type { Move, NodeOutlook, Plan } from "../../cluster/plan.js";
import { GOALS, SCORE_OF_GOAL, type Scores } from "../../cluster/scores.js";
import type { DataQuality } from "../../cluster/snapshot.js";
import { terminalWidth } from "../terminal.js";
import { bar, paragraphs, table, wrap } from "./table.js";

const MOST_SKIPPED = 25;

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
      return `Blocked: no allowed move helps enough (${scores}).`;
    case "no-data":
      return plan.goal === "traffic" && plan.before.crossTraffic === 0
        ? "No data: no traffic between services is known."
        : `No data: too little load is measured to find a move (${scores}).`;
  }
}

function basisLine({ goal, planner, window, pinnedShare }: Plan): string {
  const load = window ? ` Load: p${window.percentile} over up to ${formatDuration(window.seconds * SECOND)}.` : "";
  return `Goal ${goal}, planner ${planner}.${load} ${percent(pinnedShare)} of the load is pinned.`;
}

/** The winner comes first. `search` is local search with no method's plan to start from. */
function methodLines({ methods, planner: asked }: Plan): string[] {
  const results = methods.map(({ planner, raw, polished }) => {
    if (planner === "search") return `local search alone ${percent(1 - (polished ?? raw))}`;
    return `${planner} ${percent(1 - raw)}${polished === undefined ? "" : `, ${percent(1 - polished)} after local search`}`;
  });
  // Under auto each method gets only a moment, so the others' figures say little. The JSON has them.
  const shown = asked === "auto" ? results.slice(0, 1) : results;
  return shown.length === 0 ? [] : wrap(`Best gain: ${shown.join("; then ")}.`);
}

function nodeTable({ nodes, moves }: Plan): string[] {
  const width = terminalWidth();
  const cells = width >= 110 ? 10 : width >= 78 ? 5 : 0;
  const gauge = (share: number): string => `${bar(share, cells)} ${percent(share).padStart(4)}`.slice(cells ? 0 : 1);
  const changes = moves.length > 0;
  const row = ({ hostname, closed, data, before, after }: NodeOutlook): string[] => [
    hostname,
    ...(changes ? [before.cpu, after.cpu, before.memory, after.memory] : [before.cpu, before.memory]).map(gauge),
    closed?.replace(`${hostname} is `, "") ?? DATA_WORDS[data],
  ];
  const loads = changes ? ["CPU NOW", "CPU AFTER", "MEM NOW", "MEM AFTER"] : ["CPU", "MEMORY"];
  return table(["NODE", ...loads, "DATA"], nodes.map(row), ["DATA"]);
}

export function replicaName({ service, slot }: Pick<Move, "service" | "slot">): string {
  return slot ? `${service}.${slot}` : service;
}

export function moveTable({
  moves,
  nodes,
}: {
  moves: Move[];
  nodes: Pick<NodeOutlook, "id" | "hostname">[];
}): string[] {
  const hostnames = new Map(nodes.map((node) => [node.id, node.hostname]));
  const rows = moves.map((move, index) => [
    String(index + 1),
    replicaName(move),
    hostnames.get(move.from) ?? move.from,
    hostnames.get(move.to) ?? move.to,
    move.reason,
  ]);
  return rows.length === 0 ? [] : table(["#", "MOVE", "FROM", "TO", "WHY"], rows, ["WHY"]);
}

function skippedTable({ skipped }: Plan): string[] {
  const isGlobal = ({ reason }: { reason: string }): boolean => reason === "global service";
  const globals = skipped.filter(isGlobal).map(({ service }) => service);
  const others = skipped.filter((entry) => !isGlobal(entry));
  // The gravest reason is enough here; the JSON has them all.
  const rows = others
    .slice(0, MOST_SKIPPED)
    .map(({ service, reason, remedy }) => [service, reason.replace(/; .*/, ", and more"), remedy ?? ""]);
  return [
    ...(rows.length > 0 ? table(["LEFT ALONE", "WHY", "TO ALLOW IT"], rows, ["WHY", "TO ALLOW IT"]) : []),
    ...(others.length > rows.length ? [`And ${others.length - rows.length} lighter ones: see --format json.`] : []),
    ...(globals.length > 0 ? wrap(`Global services never move: ${nameList(globals)}.`) : []),
  ];
}

/** Not a table, since a wrapped command could not be pasted. */
function unlockLines({ unlocks }: Plan): string[] {
  if (unlocks.length === 0) return [];
  const lines = unlocks.flatMap(({ gain, command, alternative }) => [
    `${`+${percent(gain)}`.padStart(5)}  ${command}`,
    ...(alternative === undefined ? [] : [`       ${alternative.startsWith("docker") ? "or " : ""}${alternative}`]),
  ]);
  const legend = unlocks.some(({ command }) => command.includes("--allow-restart"))
    ? wrap("--allow-restart means a brief downtime; overlap means that two copies run for a moment.")
    : [];
  return ["SAFE UNLOCKS, by the further gain of each", ...lines, ...legend];
}

/** Verdict first, and reasons beside decisions. The caller adds the next command. */
export function renderPlan(plan: Plan): string[] {
  return paragraphs(
    (plan.alerts ?? []).flatMap((alert) => wrap(`Attention: ${alert}`)),
    [...wrap(verdictLine(plan)), ...wrap(basisLine(plan)), ...(plan.moves.length > 0 ? methodLines(plan) : [])],
    nodeTable(plan),
    moveTable(plan),
    skippedTable(plan),
    unlockLines(plan),
    plan.warnings.flatMap((warning) => wrap(warning)),
  );
}
