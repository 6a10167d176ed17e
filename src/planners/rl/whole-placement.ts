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

type State = { action: number; value: number; inputs: Float32Array };
type Transition = { from: State; to: State };

const WIDTH = 8;
/** The hidden units and a bias. The units count for little, since an action is tried from only a few states. */
const FEATURES = WIDTH + 1;
const HIDDEN_SHARE = 0.02;
const BATCH = 32;
const STEPS_A_LESSON = 8;
const RATE = 0.08;
const EXPLORATION = 0.7;
const LEAST_LESSONS = 60;
const LESSONS_FOR_EACH_ACTION = 2;

function ones(rows: number): Tensor {
  return constant(rows, 1, new Float32Array(rows).fill(1));
}

/** The paper's learner: the location matrix and the metrics go in, and a Q-value for each action number comes out. */
export class PlacementLearner {
  /** The actions that the cluster has accepted, and what it showed after each. */
  private readonly allowed: State[] = [];
  private readonly memory: Transition[] = [];
  private readonly hidden: Layer;
  /** One row of weights for each action number. */
  private readonly outputs: Tensor;
  private readonly baseline: Layer;
  private readonly optimiser: Adam;

  /** Tries every action once, in a random order. At least one must be allowed. */
  constructor(
    private readonly cluster: SmallCluster,
    private readonly random: Random,
  ) {
    const actions = cluster.nodes ** cluster.containers;
    for (const action of random.shuffle([...Array(actions).keys()])) {
      const state = this.visit(action);
      if (!state) continue;
      this.memory.push({ from: this.allowed.at(-1) ?? state, to: state });
      this.allowed.push(state);
    }
    const parameters = new Parameters(random);
    this.hidden = linear(parameters, "hidden", this.allowed[0]!.inputs.length, WIDTH, 0.5);
    this.outputs = parameters.create("outputs", actions, FEATURES, 0.1);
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
      for (let step = 0; step < STEPS_A_LESSON; step++) {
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
    return (
      seen && {
        action,
        value: seen.value,
        inputs: new Float32Array(locationMatrix(locations, nodes).concat(seen.metrics)),
      }
    );
  }

  private greedy(state: State): number {
    return this.best(this.encode(Tape.off, [state]).features.data, 0).action;
  }

  /** Of the allowed actions, the one whose output is highest for a row of features. */
  private best(features: Float32Array, row: number): { action: number; advantage: number } {
    const weights = this.outputs.data;
    const best = { action: -1, advantage: -Infinity };
    for (const { action } of this.allowed) {
      let advantage = 0;
      for (let cell = 0; cell < FEATURES; cell++)
        advantage += features[row * FEATURES + cell]! * weights[action * FEATURES + cell]!;
      if (advantage > best.advantage) Object.assign(best, { action, advantage });
    }
    return best;
  }

  /** Q is a baseline plus the action's output. Every reward from a state has −S(t) in it, which the baseline learns. */
  private encode(tape: Tape, states: readonly State[]): { baseline: Tensor; features: Tensor } {
    const width = states[0]!.inputs.length;
    const inputs = constant(states.length, width);
    states.forEach((state, row) => inputs.data.set(state.inputs, row * width));
    const hidden = tape.tanh(this.hidden(tape, inputs));
    const features = tape.concat(tape.scale(hidden, HIDDEN_SHARE), ones(states.length));
    return { baseline: this.baseline(tape, hidden), features };
  }

  private replay(rewardUnit: number, rate: number): void {
    const batch = Array.from({ length: BATCH }, () => this.random.pick(this.memory));
    const [before, after] = [batch.map(({ from }) => from), batch.map(({ to }) => to)];
    const next = this.encode(Tape.off, after);
    const targets = batch.map(({ from, to }, row) => {
      const future = next.baseline.data[row]! + this.best(next.features.data, row).advantage;
      return (to.value - from.value) / rewardUnit + DISCOUNT * future;
    });
    const tape = new Tape();
    const { baseline, features } = this.encode(tape, before);
    const taken = tape.gather(
      this.outputs,
      after.map(({ action }) => action),
    );
    const advantages = tape.matmul(tape.multiply(features, taken), ones(FEATURES));
    tape.backward(tape.huberLoss(tape.add(baseline, advantages), targets));
    this.optimiser.step(rate);
  }
}
