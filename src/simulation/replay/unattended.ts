import { mean, percentile } from "../../base/collections.js";
import { Random } from "../../base/random.js";
import { HOUR } from "../../base/units.js";
import { type Plan, winnerOf } from "../../cluster/plan.js";
import type { Load, Snapshot, Task } from "../../cluster/snapshot.js";
import { withSettings } from "../../config/overlay.js";
import type { Settings } from "../../config/settings.js";
import { type HeatWeights, loadHeatModel, weightsOf } from "../../planners/model/heat-network.js";
import type { HistoryOf } from "../../planners/model/profiles.js";
import { PheromoneMemory } from "../../planners/pheromones.js";
import type { Proposer } from "../../planners/planner.js";
import { proposeNow } from "../../planners/propose-now.js";
import { objectionTo, Round, type Situation } from "../../policy/decision.js";
import type { LoadSeries } from "../../store/load-history.js";
import type { Contender, Moment, Shift } from "./replay.js";
import type { Scenario } from "./scenario.js";

/** The steps from `first` to `last`, which is all of a series that a round gets to see. */
function between({ cpu, memory }: LoadSeries, first: number, last: number): LoadSeries {
  const from = Math.max(0, first);
  return { cpu: cpu.subarray(from, last + 1), memory: memory.subarray(from, last + 1) };
}

/** As many parts as the store cuts a window into. */
const HISTORY_PARTS = 4;

function meansOfParts({ cpu, memory }: LoadSeries): Load[] {
  const parts = Math.min(HISTORY_PARTS, cpu.length);
  return Array.from({ length: parts }, (_, part) => {
    const span = [part, part + 1].map((edge) => Math.floor((edge * cpu.length) / parts));
    return { cpu: mean([...cpu.subarray(...span)]), memory: mean([...memory.subarray(...span)]) };
  });
}

/** Only planners read a task's history, so it is worked out for the few rounds that ask one. */
function withHistory(
  snapshot: Snapshot,
  { replicas, step: length }: Scenario,
  settings: Settings,
  step: number,
): Snapshot {
  const first = step + 1 - stepsInWindow(settings, length);
  const tasks = snapshot.tasks.map((task) => ({
    ...task,
    history: meansOfParts(between(replicas[Number(task.id)]!, first, step)),
  }));
  return { ...snapshot, tasks };
}

function stepsInWindow({ load }: Settings, length: number): number {
  return Math.max(1, Math.round(load.window / length));
}

/** What the observer would report at this moment. A task's id is the index of its replica. */
export function situationAt(scenario: Scenario, settings: Settings, { step, now, at, moves }: Moment): Situation {
  const { swarm, replicas, outside } = scenario;
  const { load, policy } = settings;
  const first = step + 1 - stepsInWindow(settings, scenario.step);
  const summary = (series: LoadSeries): Load => {
    const { cpu, memory } = between(series, first, step);
    return { cpu: percentile(cpu, load.percentile), memory: percentile(memory, load.percentile) };
  };
  const data = now < Math.min(load.minHistory, 0.8 * load.window) ? "thin" : "measured";
  const nodes = swarm.nodes.map((node, index) => ({ ...node, outside: summary(outside[index]!), data }) as const);
  const tasks = replicas.map((replica, index): Task => {
    const { service, slot } = replica;
    return { id: String(index), service, slot, node: nodes[at[index]!]!.id, data, ...summary(replica) };
  });
  const remembered = Math.max(HOUR, policy.cooldown, policy.serviceCooldown, policy.returnCooldown);
  const recent = moves
    .slice(moves.findLastIndex((move) => now - move.at >= remembered) + 1)
    .map((move) => ({ service: replicas[move.replica]!.service, from: nodes[move.from]!.id, at: move.at, ok: true }));
  const snapshot: Snapshot = withSettings({ ...swarm, nodes, tasks }, settings);
  return { snapshot, now, past: { moves: recent, deployedAt: new Map() } };
}

export function historyAt({ replicas, step: length }: Scenario, { policy }: Settings, step: number): HistoryOf {
  return ({ id }) => {
    const replica = replicas[Number(id)]!;
    const earlier = between(replica, step - Math.floor(policy.lookBack / length), step - 1);
    return { latest: { cpu: replica.cpu[step]!, memory: replica.memory[step]! }, earlier };
  };
}

/** Swarm chooses which of a node's replicas of the service goes. */
export function carryOut(
  plan: Pick<Plan, "moves" | "planner" | "methods">,
  { nodes, tasks }: Snapshot,
  random: Random,
): Shift[] {
  const staying = new Set(tasks);
  return plan.moves.map(({ service, from, to }) => {
    const task = random.pick([...staying].filter((each) => each.service === service && each.node === from));
    staying.delete(task);
    return { replica: Number(task.id), to: nodes.findIndex(({ id }) => id === to), planner: winnerOf(plan) };
  });
}

/** A benchmark puts a rival or a control in place of the daemon's planners, or of its view of the load. */
export type StandIns = { propose?: Proposer; historyAt?: (step: number) => HistoryOf; heatWeights?: HeatWeights };

/** The daemon in apply mode, with one round at the end of each step. */
export function unattended(scenario: Scenario, settings: Settings, standIns: StandIns = {}): Contender {
  const { propose = proposeNow, historyAt: view = (step) => historyAt(scenario, settings, step) } = standIns;
  const heatWeights = standIns.heatWeights ?? weightsOf(loadHeatModel(settings.plan.modelDir));
  const random = new Random(settings.plan.seed);
  const remembering = new PheromoneMemory().around(propose);
  return async (moment) => {
    const situation = situationAt(scenario, settings, moment);
    if (objectionTo(situation, settings, {})) return [];
    const plan = await new Round(situation, view(moment.step), settings, { heatWeights }).planToAct(
      (snapshot, options) =>
        remembering(options.heat ? snapshot : withHistory(snapshot, scenario, settings, moment.step), options),
    );
    return plan ? carryOut(plan, situation.snapshot, random) : [];
  };
}
