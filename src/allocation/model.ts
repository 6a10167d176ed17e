import { Random } from "../base/random.js";
import { linear, Parameters, perceptron, type Layer } from "../learning/layers.js";
import { loadWeights, modelPath, readWeights, type ModelKind } from "../learning/model-file.js";
import type { Tape } from "../learning/tape.js";
import { constant, type Tensor } from "../learning/tensor.js";
import { graphNetwork, WIDTH, type Design } from "./bi-gnn.js";
import { FEATURE_COUNTS, type Graph } from "./features.js";
import { RESOURCES } from "./types.js";

export const ALPHAR_MODEL: ModelKind = { name: "alphar", revision: 1 };

export const DESIGNS = {
  AlphaR: { bipartite: true, attention: true },
  AlphaA: { bipartite: true, attention: false },
  AlphaP: { bipartite: false, attention: true },
  Alpha: { bipartite: false, attention: false },
} satisfies Record<string, Design>;

const SCORE_BOUND = 8;

/** Keeps scores within a bound, smoothly, so that no input can overflow a softmax or shut a service out. */
function bounded(tape: Tape, scores: Tensor): Tensor {
  return tape.scale(tape.tanh(tape.scale(scores, 1 / SCORE_BOUND)), SCORE_BOUND);
}

/** The Bi-GNN and the two policy networks of eq. 3, each of three layers. */
export class AlphaR {
  readonly parameters: Parameters;
  private readonly embedVertex: Layer;
  private readonly embedApplication: Layer;
  private readonly infer: ReturnType<typeof graphNetwork>;
  private readonly servicePolicy: Layer;
  private readonly budgetPolicy: Layer;

  /** With weights drawn from `seed`: untrained. */
  constructor(seed: number, design: Design = DESIGNS.AlphaR) {
    const parameters = (this.parameters = new Parameters(new Random(seed)));
    const outputs = RESOURCES.length;
    this.embedVertex = linear(parameters, "vertex", FEATURE_COUNTS.vertex, WIDTH, 0.7);
    this.embedApplication = linear(parameters, "application", FEATURE_COUNTS.application, WIDTH, 0.7);
    this.servicePolicy = perceptron(parameters, "service", [WIDTH, WIDTH, WIDTH, outputs], 0.1);
    const budgetInputs = WIDTH + FEATURE_COUNTS.application;
    this.budgetPolicy = perceptron(parameters, "budget", [budgetInputs, WIDTH, WIDTH, outputs], 0.1);
    this.infer = graphNetwork(parameters, design);
  }

  /**
   * Each service's fraction of the headroom, a column a resource: its application's fraction of the whole, times its
   * own of that. `leanings`, one an application, are added to the budget policy's output.
   */
  divide(tape: Tape, graph: Graph, leanings?: readonly number[]): Tensor {
    const { applications, applicationOf } = graph;
    const count = applications.rows;
    const context = tape.gather(this.embedApplication(tape, applications), applicationOf);
    const vertices = this.infer(tape, tape.relu(tape.add(this.embedVertex(tape, graph.vertices), context), 0.2), graph);

    const scores = bounded(tape, this.servicePolicy(tape, vertices));
    const within = tape.segmentSoftmax(scores, applicationOf, count);

    const evenly = tape.segmentSoftmax(constant(vertices.rows, 1), applicationOf, count);
    const summary = tape.segmentSum(tape.multiply(vertices, evenly), applicationOf, count);
    // An application starts from what its services ask for together, which is what lets one model serve any size.
    const asked = tape.segmentSum(
      tape.map(scores, Math.exp, (_, y) => y),
      applicationOf,
      count,
    );
    const bids = tape.add(
      tape.log(asked),
      bounded(tape, this.budgetPolicy(tape, tape.concat(summary, applications))),
      constant(
        count,
        RESOURCES.length,
        leanings?.flatMap((leaning) => RESOURCES.map(() => leaning)),
      ),
    );
    const across = tape.segmentSoftmax(bids, new Int32Array(count), 1);
    return tape.multiply(within, tape.gather(across, applicationOf));
  }
}

/** The model that the user trained into `modelDir`, or else the one that ships. */
export function loadAlphaR(modelDir?: string): AlphaR {
  const model = new AlphaR(0);
  readWeights(ALPHAR_MODEL, model.parameters, modelPath(ALPHAR_MODEL, modelDir));
  return model;
}

/** From the parsed content of a model file. */
export function parseAlphaR(file: unknown, design: Design = DESIGNS.AlphaR): AlphaR {
  const model = new AlphaR(0, design);
  loadWeights(ALPHAR_MODEL, model.parameters, file);
  return model;
}
