import { groupBy } from "../../base/collections.js";
import type { Random } from "../../base/random.js";
import { RESOURCES } from "../../cluster/snapshot.js";
import type { Settings } from "../../config/settings.js";
import { costToCome, HeatInputs, type HeatWeights, INPUTS, MOVE_COST } from "../../planners/model/heat-network.js";
import { type Moment, replay, type Shift } from "../../simulation/replay/replay.js";
import type { Scenario } from "../../simulation/replay/scenario.js";
import { unattended } from "../../simulation/replay/unattended.js";

/** A step is five minutes, so this looks about eight hours ahead. */
export const DISCOUNT = 0.99;
/** λ: how far a target trusts what really followed, rather than the network. */
const TRACE = 0.85;
/** In this share of rounds the agent waits, whatever it would do, and so learns what waiting costs. */
const EXPLORATION = 0.15;

/** The network that is held still while it plays. `idle` is its value for a node with no load. */
export type Target = { weights: HeatWeights; idle: number };

/**
 * One node in one round. `best` is its cost to come had the agent made its best moves, with those moves and the heat
 * that they bring to their targets. `inputs` and `value` are of the node as the round really left it.
 */
type Turn = { isHot: boolean; best: number; inputs: Float32Array; value: number; explored: boolean };

/** Reads nodes as a round would see them at one step. */
class Reader {
  private readonly inputs: HeatInputs;
  private readonly series: Float32Array;

  constructor(
    private readonly scenario: Scenario,
    private readonly policy: Settings["policy"],
    private readonly step: number,
  ) {
    this.series = new Float32Array(1 + Math.min(step, Math.floor(policy.lookBack / scenario.step)));
    this.inputs = new HeatInputs(this.series.length);
  }

  /** The inputs of CPU, and then those of memory. */
  read(node: number, replicas: readonly number[]): Float32Array {
    const { scenario, series, step } = this;
    const both = new Float32Array(RESOURCES.length * INPUTS);
    RESOURCES.forEach((resource, kind) => {
      series.fill(0);
      for (const replica of replicas) {
        const load = scenario.replicas[replica]![resource];
        for (let age = 0; age < series.length; age++) series[age]! += load[step - age]!;
      }
      both.set(this.inputs.read(series, scenario.swarm.nodes[node]![resource], this.policy.hot), kind * INPUTS);
    });
    return both;
  }
}

function turnsOf(
  reader: Reader,
  target: Target,
  { at, loads }: Moment,
  shifts: Shift[],
  explored: boolean,
  hot: number,
): Turn[] {
  const valueOf = (inputs: Float32Array): number =>
    target.idle + costToCome(target.weights, inputs) + costToCome(target.weights, inputs.subarray(INPUTS));
  const [residents, arrivals] = [groupBy(at.keys(), (replica) => at[replica]!), groupBy(shifts, ({ to }) => to)];
  const nodes = loads.map((_, node) => {
    const [own, coming] = [residents.get(node) ?? [], (arrivals.get(node) ?? []).map(({ replica }) => replica)];
    const staying = own.filter((replica) => !shifts.some((shift) => shift.replica === replica));
    const relieved = reader.read(node, staying);
    const planned = coming.length > 0 ? reader.read(node, [...staying, ...coming]) : relieved;
    const inputs = explored ? reader.read(node, own) : planned;
    return {
      inputs,
      relieved: valueOf(relieved),
      burden: (valueOf(planned) - valueOf(relieved)) / (coming.length || 1),
    };
  });
  return nodes.map(({ inputs, relieved }, node) => {
    const sent = shifts.filter(({ replica }) => at[replica] === node);
    const best = sent.reduce((cost, { to }) => cost + MOVE_COST + nodes[to]!.burden, relieved);
    const isHot = Math.max(loads[node]!.cpu, loads[node]!.memory) > hot;
    return { isHot, best, inputs, value: valueOf(inputs), explored: explored && sent.length > 0 };
  });
}

/** Replays a scenario through the daemon's own round, and gives each node's state with its target under Watkins's Q(λ). */
export async function playEpisode(
  scenario: Scenario,
  settings: Settings,
  target: Target,
  random: Random,
  remember: (inputs: Float32Array, cost: number) => void,
): Promise<void> {
  const { policy } = settings;
  const round = unattended(scenario, settings, { heatWeights: target.weights });
  const steps: Turn[][] = [];
  const agent = async (moment: Moment): Promise<Shift[]> => {
    const shifts = await round(moment);
    const explored = shifts.length > 0 && random.next() < EXPLORATION;
    steps.push(turnsOf(new Reader(scenario, policy, moment.step), target, moment, shifts, explored, policy.hot));
    return explored ? [] : shifts;
  };
  await replay(scenario, agent, policy.hot);
  for (const node of scenario.swarm.nodes.keys())
    for (let step = steps.length - 2, surprise = 0; step >= 0; step--) {
      const [now, next] = [steps[step]![node]!, steps[step + 1]![node]!];
      const cost = Number(next.isHot) + DISCOUNT * (next.best + (next.explored ? 0 : TRACE * surprise));
      remember(now.inputs, cost);
      surprise = cost - now.value;
    }
}
