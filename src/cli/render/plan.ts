import { groupBy, sum } from "../../base/collections.js";
import { nameList, percent } from "../../base/text.js";
import { planningLoad } from "../../cluster/load-words.js";
import type { Move, NodeOutlook, Plan, Skipped } from "../../cluster/plan.js";
import { DATA_WORDS, replicaName, verdictLine } from "../../cluster/plan-words.js";
import { terminalWidth } from "../terminal.js";
import { bar, paragraphs, table, wrap } from "./table.js";

const MOST_SKIPPED = 25;
/** In a pipe nothing else bounds a row of several names. */
const WIDEST = 160;

function basisLine({ goal, planner, window, pinnedShare }: Plan): string {
  const load = window ? ` Load is ${planningLoad(window)}.` : "";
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
  return shown.length === 0 ? [] : wrap(`Best gain over today: ${shown.join("; then ")}.`);
}

function boundLines({ leastNodes, after: { nodesUsed } }: Plan): string[] {
  if (!leastNodes) return [];
  const rivals = "plan within --max-moves and --min-gain";
  if (nodesUsed <= leastNodes) return wrap(`Proven: no ${rivals} uses fewer nodes.`);
  return wrap(
    `Proven: no ${rivals} uses fewer than ${leastNodes} nodes, so this one is within ${percent(nodesUsed / leastNodes - 1)}.`,
  );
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

/** The gravest reason is enough here; the JSON has them all. Services with the same one share a row. */
function skippedRows(skipped: readonly Skipped[]): { services: string[]; why: string; remedy: string }[] {
  const gravest = ({ reason, blockers }: Skipped): string => blockers?.[0]?.reason ?? reason;
  const alike = groupBy(skipped, (entry) => `${gravest(entry)}\n${entry.remedy}`);
  return [...alike.values()].map((entries) => ({
    services: entries.map(({ service }) => service),
    why: gravest(entries[0]!) + (entries.some((entry) => entry.reason !== gravest(entry)) ? ", and more" : ""),
    remedy: entries[0]!.remedy ?? "",
  }));
}

function skippedTable({ skipped }: Plan): string[] {
  const isGlobal = ({ blockers }: Skipped): boolean => blockers?.[0]?.code === "global";
  const globals = skipped.filter(isGlobal).map(({ service }) => service);
  const groups = skippedRows(skipped.filter((entry) => !isGlobal(entry)));
  const rows = groups.slice(0, MOST_SKIPPED).map(({ services, why, remedy }) => [nameList(services), why, remedy]);
  const hidden = sum(groups.slice(MOST_SKIPPED).map(({ services }) => services.length));
  return [
    ...(rows.length > 0
      ? table(
          ["LEFT ALONE", "WHY", "TO ALLOW IT"],
          rows,
          ["LEFT ALONE", "WHY", "TO ALLOW IT"],
          Math.min(terminalWidth(), WIDEST),
        )
      : []),
    ...(hidden > 0 ? [`And ${hidden} lighter ones: see --format json.`] : []),
    ...(globals.length > 0 ? wrap(`Global services never move: ${nameList(globals)}.`) : []),
  ];
}

/** Not a table, since a wrapped command could not be pasted. */
function unlockLines({ unlocks }: Plan): string[] {
  if (unlocks.length === 0) return [];
  const lines = unlocks.flatMap(({ gain, command, alternative }) => [
    `${`+${percent(gain)}`.padStart(5)}  ${command}`,
    ...(alternative === undefined ? [] : [`       ${alternative.startsWith("swarmopt") ? "or " : ""}${alternative}`]),
  ]);
  const legend = unlocks.some(({ command }) => command.includes("--allow-restart"))
    ? wrap("Either means a brief downtime: --allow-restart allows it for one run, and set from now on.")
    : [];
  return ["SAFE UNLOCKS, by the further gain of each", ...lines, ...legend];
}

/** Verdict first, and reasons beside decisions. The caller adds the next command. */
export function renderPlan(plan: Plan): string[] {
  return paragraphs(
    (plan.alerts ?? []).flatMap((alert) => wrap(`Attention: ${alert}`)),
    [
      ...wrap(verdictLine(plan)),
      ...wrap(basisLine(plan)),
      ...(plan.moves.length > 0 ? methodLines(plan) : []),
      ...boundLines(plan),
    ],
    nodeTable(plan),
    moveTable(plan),
    skippedTable(plan),
    unlockLines(plan),
    plan.warnings.flatMap((warning) => wrap(warning)),
  );
}
