import { mean, variance } from "../../base/collections.js";
import { HOUR, SECOND } from "../../base/units.js";
import { type Load, RESOURCES } from "../../cluster/snapshot.js";
import type { Scenario } from "./scenario.js";

export type Shift = { replica: number; to: number; planner?: string };
export type MadeMove = Shift & { from: number; at: number };

/** The end of a step. A contender may read the scenario's load up to `step`, and none after it. */
export type Moment = { step: number; now: number; at: Int32Array; loads: Load[]; moves: readonly MadeMove[] };
export type Contender = (moment: Moment) => Shift[] | Promise<Shift[]>;

export type ReplayScore = {
  /** The hours that nodes spent above the threshold, added up: in CPU or memory, and in CPU. */
  overloadHours: number;
  cpuOverloadHours: number;
  /** `overloadHours` as a share of all node time. */
  overloadShare: number;
  /** The mean over all steps. */
  imbalance: number;
  moves: number;
  /** The moves by the planner that made them. `search` is local search from no plan. */
  movesBy: Record<string, number>;
  /** Moves that took a replica back to a node within an hour of its leaving. */
  returns: number;
  /** One value a step. */
  series: { hotNodes: number[]; peak: number[]; imbalance: number[]; moves: number[] };
};

/** A move is on record a little after the round that made it, as on a real swarm, where cool-downs count from then. */
const MOVE_TIME = 20 * SECOND;

/** Each node's utilisation during a step. */
export function loadsAt({ swarm, outside, replicas }: Scenario, at: Int32Array, step: number): Load[] {
  const used = outside.map(({ cpu, memory }) => ({ cpu: cpu[step]!, memory: memory[step]! }));
  replicas.forEach(({ cpu, memory }, replica) => {
    used[at[replica]!]!.cpu += cpu[step]!;
    used[at[replica]!]!.memory += memory[step]!;
  });
  return swarm.nodes.map((node, index) => ({
    cpu: used[index]!.cpu / node.cpu,
    memory: used[index]!.memory / node.memory,
  }));
}

function isReturn({ replica, to, at }: MadeMove, earlier: readonly MadeMove[]): boolean {
  for (let index = earlier.length - 1; index >= 0 && at - earlier[index]!.at < HOUR; index--)
    if (earlier[index]!.replica === replica && earlier[index]!.from === to) return true;
  return false;
}

/** Scores each step as it was placed, and only then lets the contender move replicas for the next. */
export async function replay(
  scenario: Scenario,
  contender: Contender,
  hot: number,
  onStep?: (step: number) => void,
): Promise<ReplayScore> {
  const at = scenario.start.slice();
  const moves: MadeMove[] = [];
  const movesBy: ReplayScore["movesBy"] = {};
  const series: ReplayScore["series"] = { hotNodes: [], peak: [], imbalance: [], moves: [] };
  let [hotSteps, cpuHotSteps, returns] = [0, 0, 0];
  for (let step = 0; step < scenario.steps; step++) {
    const loads = loadsAt(scenario, at, step);
    const highest = loads.map(({ cpu, memory }) => Math.max(cpu, memory));
    series.hotNodes.push(highest.filter((load) => load > hot).length);
    series.peak.push(Math.max(...highest));
    series.imbalance.push(Math.sqrt(mean(RESOURCES.map((resource) => variance(loads.map((load) => load[resource]))))));
    hotSteps += series.hotNodes[step]!;
    cpuHotSteps += loads.filter(({ cpu }) => cpu > hot).length;

    const now = (step + 1) * scenario.step;
    for (const shift of step + 1 < scenario.steps ? await contender({ step, now, at, loads, moves }) : []) {
      const move = { ...shift, from: at[shift.replica]!, at: now + MOVE_TIME };
      if (isReturn(move, moves)) returns++;
      moves.push(move);
      if (move.planner) movesBy[move.planner] = (movesBy[move.planner] ?? 0) + 1;
      at[shift.replica] = shift.to;
    }
    series.moves.push(moves.length);
    onStep?.(step);
  }
  return {
    overloadHours: (hotSteps * scenario.step) / HOUR,
    cpuOverloadHours: (cpuHotSteps * scenario.step) / HOUR,
    overloadShare: hotSteps / (scenario.steps * scenario.swarm.nodes.length),
    imbalance: mean(series.imbalance),
    moves: moves.length,
    movesBy,
    returns,
    series,
  };
}
