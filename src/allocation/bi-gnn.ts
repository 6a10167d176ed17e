import { linear, type Parameters } from "../learning/layers.js";
import type { Tape } from "../learning/tape.js";
import { constant, type Tensor } from "../learning/tensor.js";
import { FEATURE_COUNTS, type Graph } from "./features.js";

/** The paper's best width, and K of eq. 2. */
export const WIDTH = 32;
const HEADS = 4;
const LEAK = 0.2;

/** AlphaR has both. The paper's ablations go without one or both. */
export type Design = { bipartite: boolean; attention: boolean };

type Links = { from: Int32Array; to: Int32Array; features: Tensor };
type Pass = (tape: Tape, vertices: Tensor, links: Links) => Tensor;

/** Eq. 1 and 2: each vertex adds what its neighbours send, weighted by each head's attention, or else evenly. */
function messagePass(parameters: Parameters, name: string, attention: boolean): Pass {
  const fromVertex = parameters.create(`${name}.vertex`, WIDTH, WIDTH, 0.5);
  const fromEdge = linear(parameters, `${name}.edge`, FEATURE_COUNTS.edge, WIDTH, 0.5);
  // aᵀ[Mhᵢ ‖ Mhⱼ] is a sum of one linear term for each end, so these are computed once a vertex, not once an edge.
  const scoring = attention && {
    receiver: parameters.create(`${name}.attention.receiver`, WIDTH, HEADS, 0.5),
    sender: parameters.create(`${name}.attention.sender`, WIDTH, HEADS, 0.5),
    edge: parameters.create(`${name}.attention.edge`, FEATURE_COUNTS.edge, HEADS, 0.5),
  };
  return (tape, vertices, { from, to, features }) => {
    const atEnd = (weights: Tensor, end: Int32Array): Tensor => tape.gather(tape.matmul(vertices, weights), end);
    const scores = scoring
      ? tape.add(atEnd(scoring.receiver, to), atEnd(scoring.sender, from), tape.matmul(features, scoring.edge))
      : constant(from.length, 1);
    const weights = tape.segmentSoftmax(tape.relu(scores, LEAK), to, vertices.rows);
    const messages = tape.multiply(tape.add(atEnd(fromVertex, from), fromEdge(tape, features)), weights);
    return tape.add(vertices, tape.relu(tape.segmentSum(messages, to, vertices.rows), LEAK));
  };
}

/** One layer, as the paper finds best: API services hear from their functions, which then hear back. */
export function graphNetwork(
  parameters: Parameters,
  { bipartite, attention }: Design,
): (tape: Tape, vertices: Tensor, graph: Graph) => Tensor {
  const forward = messagePass(parameters, "forward", attention);
  if (!bipartite) return (tape, vertices, graph) => forward(tape, vertices, undirected(graph));
  const backward = messagePass(parameters, "backward", attention);
  return (tape, vertices, { apiOf, functionOf, edges }) => {
    const informed = forward(tape, vertices, { from: functionOf, to: apiOf, features: edges });
    return backward(tape, informed, { from: apiOf, to: functionOf, features: edges });
  };
}

function undirected({ apiOf, functionOf, edges }: Graph): Links {
  return {
    from: Int32Array.from([...apiOf, ...functionOf]),
    to: Int32Array.from([...functionOf, ...apiOf]),
    features: constant(2 * edges.rows, edges.cols, [...edges.data, ...edges.data]),
  };
}
