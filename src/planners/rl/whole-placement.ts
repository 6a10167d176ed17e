import { variance } from "../../base/collections.js";
import type { Random } from "../../base/random.js";
import { Adam } from "../../learning/adam.js";
import { type Layer, linear, Parameters } from "../../learning/layers.js";
import { Tape } from "../../learning/tape.js";
import { constant, type Tensor } from "../../learning/tensor.js";
import { DISCOUNT, locationMatrix, locationsOf } from "./paper.js";

/** What a placement leads to: S, and the window of metrics, each from 0 to 1. */
export type Observation = { value: number; metrics: number[] };

/** A cluster small enough for one output for each placement. `place` gives nothing for one that is not allowed. */
export type SmallCluster = {
  nodes: number;
  containers: number;
  place(locations: number[]): Observation | undefined;
};

type State = { action: number; value: number; inputs: number[] };
type Transition = { from: State; to: State };

const WIDTH = 8;
const BATCH = 32;
const RATE = 0.08;
const EXPLORATION = 0.8;
const LEAST_LESSONS = 80;
const LESSONS_FOR_EACH_ACTION = 2;

/** The paper's learner: the location matrix and the metrics go in, and a Q-value for each action number comes out. */
export class PlacementLearner {
  private readonly actions: number;
  /** The actions that the cluster has accepted, and what it showed after each. */
  private readonly allowed: State[] = [];
  private readonly memory: Transition[] = [];
  private readonly hidden: Layer;
  private readonly advantages: Layer;
  private readonly baseline: Layer;
  private readonly optimiser: Adam;

  /** Tries every action once, in a random order. At least one must be allowed. */
  constructor(
    private readonly cluster: SmallCluster,
    private readonly random: Random,
  ) {
    this.actions = cluster.nodes ** cluster.containers;
    for (const action of random.shuffle([...Array(this.actions).keys()])) {
      const state = this.visit(action);
      if (!state) continue;
      this.memory.push({ from: this.allowed.at(-1) ?? state, to: state });
      this.allowed.push(state);
    }
    const parameters = new Parameters(random);
    this.hidden = linear(parameters, "hidden", this.allowed[0]!.inputs.length, WIDTH, 0.5);
    this.advantages = linear(parameters, "advantages", WIDTH, this.actions, 0.01);
    this.baseline = linear(parameters, "baseline", WIDTH, 1, 0.1);
    this.optimiser = new Adam(parameters.all, 10);
  }

  /** ε-greedy Q-learning with replay, until it has had its lessons or `performance.now()` reaches the deadline. */
  learn(deadline = Infinity): void {
    const { allowed, memory, random } = this;
    const spread = Math.sqrt(variance(allowed.map(({ value }) => value)));
    if (spread === 0) return;
    const lessons = LEAST_LESSONS + LESSONS_FOR_EACH_ACTION * allowed.length;
    for (let lesson = 0; lesson < lessons && performance.now() < deadline; lesson++) {
      for (let step = 0; step < 4; step++) {
        const from = memory.at(-1)!.to;
        const action = random.next() < EXPLORATION ? random.pick(allowed).action : this.greedy(from);
        memory.push({ from, to: this.visit(action)! });
      }
      this.replay(spread, RATE * (1 - lesson / lessons));
    }
  }

  /** The allowed action of highest Q-value, in the state that another has led to. */
  choose(current: number): number {
    return this.greedy(this.visit(current)!);
  }

  private visit(action: number): State | undefined {
    const { nodes, containers } = this.cluster;
    const locations = locationsOf(action, nodes, containers);
    const seen = this.cluster.place(locations);
    return seen && { action, value: seen.value, inputs: [...locationMatrix(locations, nodes), ...seen.metrics] };
  }

  private greedy(state: State): number {
    return this.bestAction(this.forward(Tape.off, [state]).advantages.data, 0);
  }

  private bestAction(advantages: Float32Array, row: number): number {
    const first = row * this.actions;
    let best = this.allowed[0]!.action;
    for (const { action } of this.allowed) if (advantages[first + action]! > advantages[first + best]!) best = action;
    return best;
  }

  /** Q is the sum of the two. Every reward from a state has −S(t) in it, which the baseline learns once for all. */
  private forward(tape: Tape, states: readonly State[]): { baseline: Tensor; advantages: Tensor } {
    const width = states[0]!.inputs.length;
    const inputs = constant(states.length, width);
    states.forEach((state, row) => inputs.data.set(state.inputs, row * width));
    const hidden = tape.tanh(this.hidden(tape, inputs));
    return { baseline: this.baseline(tape, hidden), advantages: this.advantages(tape, tape.scale(hidden, 1 / WIDTH)) };
  }

  private replay(rewardUnit: number, rate: number): void {
    const { actions } = this;
    const batch = Array.from({ length: BATCH }, () => this.random.pick(this.memory));
    const tape = new Tape();
    const now = this.forward(
      tape,
      batch.map(({ from }) => from),
    );
    const next = this.forward(
      Tape.off,
      batch.map(({ to }) => to),
    );
    // The slope of half the squared error, which reaches only the output of the action that was taken.
    const errors = new Float32Array(BATCH);
    const errorsByAction = new Float32Array(BATCH * actions);
    batch.forEach(({ from, to }, row) => {
      const taken = row * actions + to.action;
      const bestNext = row * actions + this.bestAction(next.advantages.data, row);
      const reward = (to.value - from.value) / rewardUnit;
      const target = reward + DISCOUNT * (next.baseline.data[row]! + next.advantages.data[bestNext]!);
      errors[row] = errorsByAction[taken] = (now.baseline.data[row]! + now.advantages.data[taken]! - target) / BATCH;
    });
    tape.backward(tape.add(tape.weightedSum(now.baseline, errors), tape.weightedSum(now.advantages, errorsByAction)));
    this.optimiser.step(rate);
  }
}
