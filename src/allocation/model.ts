import { Random } from "../base/random.js";
import { linear, Parameters, perceptron, type Layer } from "../learning/layers.js";
import { loadWeights, modelPath, readWeights, type ModelKind } from "../learning/model-file.js";
import type { Tape } from "../learning/tape.js";
import { constant, type Tensor } from "../learning/tensor.js";
import { graphNetwork, WIDTH, type Design } from "./bi-gnn.js";
import { FEATURE_COUNTS, type Graph } from "./features.js";
import { fromFirstRevision } from "./migrate.js";

export const ALPHAR_MODEL: ModelKind = { name: "alphar", revision: 2, migrations: { 1: fromFirstRevision } };

export const DESIGNS = {
  AlphaR: { bipartite: true, attention: true },
  AlphaA: { bipartite: true, attention: false },
  AlphaP: { bipartite: false, attention: true },
  Alpha: { bipartite: false, attention: false },
} satisfies Record<string, Design>;

const BOUNDS = { application: 3, service: 2 };

/** Keeps scores within a bound, smoothly, so that no input can overflow a softmax or shut a service out. */
function bounded(tape: Tape, scores: Tensor, bound: number): Tensor {
  return tape.scale(tape.tanh(tape.scale(scores, 1 / bound)), bound);
}

/** The Bi-GNN and the two policy networks of eq. 3, each of three layers. */
export class AlphaR {
  readonly parameters: Parameters;
  /** Whether its weights were trained for an earlier revision, which divided resources and set no targets. */
  isMigrated = false;
  private readonly embedVertex: Layer;
  private readonly embedApplication: Layer;
  private readonly infer: ReturnType<typeof graphNetwork>;
  private readonly servicePolicy: Layer;
  private readonly budgetPolicy: Layer;

  /** With weights drawn from `seed`: untrained. */
  constructor(seed: number, design: Design = DESIGNS.AlphaR) {
    const parameters = (this.parameters = new Parameters(new Random(seed)));
    this.embedVertex = linear(parameters, "vertex", FEATURE_COUNTS.vertex, WIDTH, 0.7);
    this.embedApplication = linear(parameters, "application", FEATURE_COUNTS.application, WIDTH, 0.7);
    this.servicePolicy = perceptron(parameters, "service", [WIDTH, WIDTH, WIDTH, 1], 0.1);
    this.budgetPolicy = perceptron(parameters, "budget", [WIDTH + FEATURE_COUNTS.application, WIDTH, WIDTH, 1], 0.1);
    this.infer = graphNetwork(parameters, design);
  }

  /**
   * Each service's priority: the logarithm of how many times less it may wait than under even targets. The budget
   * policy sets its application's waiting, and the service policy's softmax divides that among the services.
   */
  priorities(tape: Tape, graph: Graph): Tensor {
    const { applications, applicationOf } = graph;
    const count = applications.rows;
    const context = tape.gather(this.embedApplication(tape, applications), applicationOf);
    const vertices = this.infer(tape, tape.relu(tape.add(this.embedVertex(tape, graph.vertices), context), 0.2), graph);

    const evenly = tape.segmentSoftmax(constant(vertices.rows, 1), applicationOf, count);
    const summary = tape.segmentSum(tape.multiply(vertices, evenly), applicationOf, count);
    const budgets = bounded(tape, this.budgetPolicy(tape, tape.concat(summary, applications)), BOUNDS.application);

    const scores = bounded(tape, this.servicePolicy(tape, vertices), BOUNDS.service);
    const parts = tape.segmentSoftmax(tape.scale(scores, -1), applicationOf, count);
    return tape.add(tape.gather(budgets, applicationOf), tape.log(evenly), tape.scale(tape.log(parts), -1));
  }
}

/** The model that the user trained into `modelDir`, or else the one that ships. */
export function loadAlphaR(modelDir?: string): AlphaR {
  const model = new AlphaR(0);
  const { revision } = readWeights(ALPHAR_MODEL, model.parameters, modelPath(ALPHAR_MODEL, modelDir));
  model.isMigrated = revision !== ALPHAR_MODEL.revision;
  return model;
}

/** From the parsed content of a model file. */
export function parseAlphaR(file: unknown, design: Design = DESIGNS.AlphaR): AlphaR {
  const model = new AlphaR(0, design);
  loadWeights(ALPHAR_MODEL, model.parameters, file);
  return model;
}
