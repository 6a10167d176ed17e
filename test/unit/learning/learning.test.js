import { describe, expect, test } from "vitest";
import { UserError } from "../../../src/base/errors.js";
import { Random } from "../../../src/base/random.js";
import { Adam } from "../../../src/learning/adam.js";
import { Parameters, perceptron } from "../../../src/learning/layers.js";
import { loadWeights, modelText, toModelFile } from "../../../src/learning/model-file.js";
import { Tape } from "../../../src/learning/tape.js";
import { constant, variable } from "../../../src/learning/tensor.js";

const random = new Random(1);
// Kept away from zero, where ReLU has no slope to compare with.
const draw = (length) => Array.from({ length }, () => random.pick([-1, 1]) * (0.2 + random.next()));
const SEGMENTS = [2, 0, 2, 2, 0];

describe("gradients agree with finite differences", () => {
  test.each([
    ["matmul", "5x7 7x6 1x6", (tape, a, b, bias) => tape.matmul(a, b, bias)],
    ["add", "2x3 2x3", (tape, a, b) => tape.add(a, b, a)],
    ["multiply", "3x6 3x2", (tape, a, b) => tape.multiply(a, b)],
    ["scale", "2x3", (tape, a) => tape.scale(a, -2)],
    ["relu", "4x3", (tape, a) => tape.relu(a)],
    ["leaky relu", "4x3", (tape, a) => tape.relu(a, 0.2)],
    ["tanh", "4x3", (tape, a) => tape.tanh(a)],
    ["log", "4x3", (tape, a) => tape.log(tape.multiply(a, a))],
    ["concat", "3x2 3x4", (tape, a, b) => tape.concat(a, b)],
    ["gather", "3x2", (tape, a) => tape.gather(a, SEGMENTS)],
    ["segmentSum", "5x2", (tape, a) => tape.segmentSum(a, SEGMENTS, 3)],
    ["segmentSoftmax", "5x2", (tape, a) => tape.segmentSoftmax(a, SEGMENTS, 3)],
    ["huberLoss", "4x1", (tape, a) => tape.huberLoss(a, [0, 3, -3, 0.1])],
  ])("%s", (_, shapes, operation) => {
    const inputs = shapes.split(" ").map((shape) => {
      const [rows, cols] = shape.split("x").map(Number);
      return variable(rows, cols, draw(rows * cols));
    });
    const weights = draw(operation(Tape.off, ...inputs).data.length);
    const loss = (tape) => tape.weightedSum(operation(tape, ...inputs), weights);
    const tape = new Tape();
    tape.backward(loss(tape));
    for (const { data, grad } of inputs)
      data.forEach((value, index) => {
        const [above, below] = [0.005, -0.005].map((step) => {
          data[index] = value + step;
          return loss(Tape.off).data[0];
        });
        data[index] = value;
        expect(grad[index]).toBeCloseTo((above - below) / 0.01, 2);
      });
  });
});

test("matmul equals the schoolbook product at sizes that do not fill its blocks", () => {
  const [a, b] = [constant(5, 3, draw(15)), constant(3, 9, draw(27))];
  Tape.off.matmul(a, b).data.forEach((value, at) => {
    const terms = [0, 1, 2].map((k) => a.data[Math.floor(at / 9) * 3 + k] * b.data[k * 9 + (at % 9)]);
    expect(value).toBeCloseTo(terms[0] + terms[1] + terms[2], 5);
  });
});

test("a softmax of huge scores stays finite", () => {
  expect([...Tape.off.segmentSoftmax(constant(3, 1, [1e4, 1e4, -1e4]), [0, 0, 1], 2).data]).toEqual([0.5, 0.5, 1]);
});

function network(seed) {
  const parameters = new Parameters(new Random(seed));
  return { parameters, layer: perceptron(parameters, "net", [2, 8, 1]) };
}

test("Adam teaches a perceptron exclusive or", () => {
  const { parameters, layer } = network(3);
  const input = constant(4, 2, [0, 0, 0, 1, 1, 0, 1, 1]);
  const adam = new Adam(parameters.all, 1);
  for (let step = 0; step < 400; step++) {
    const tape = new Tape();
    tape.backward(tape.huberLoss(layer(tape, input), [0, 1, 1, 0]));
    adam.step(0.02);
  }
  layer(Tape.off, input).data.forEach((value, row) => expect(value).toBeCloseTo([0, 1, 1, 0][row], 1));
});

test("Adam drops a gradient that is not finite", () => {
  const weight = variable(1, 1, [1]);
  weight.grad[0] = NaN;
  new Adam([weight]).step(0.1);
  expect([weight.data[0], weight.grad[0]]).toEqual([1, 0]);
});

describe("model files", () => {
  const kind = { name: "toy", revision: 2 };
  const saved = () => JSON.parse(modelText(toModelFile(kind, network(1).parameters, { seed: 1 })));

  test("give back the very same weights", () => {
    const { parameters } = network(2);
    expect(loadWeights(kind, parameters, saved()).training).toEqual({ seed: 1 });
    expect(parameters.all).toEqual(network(1).parameters.all);
  });

  test.each([
    ["a later format", (file) => (file.version = 2), /version: expected 1/],
    ["an older revision", (file) => (file.revision = 1), /not revision 2 of toy/],
    ["a missing tensor", (file) => delete file.tensors["net.1.bias"], /net.1.bias is not 1×1/],
    ["NaN", (file) => (file.tensors["net.1.bias"].values = "AADAfw=="), /not a number/],
  ])("refuse %s and change nothing", (_, damage, message) => {
    const { parameters } = network(2);
    const file = saved();
    damage(file);
    expect(() => loadWeights(kind, parameters, file)).toThrow(UserError);
    expect(() => loadWeights(kind, parameters, file)).toThrow(message);
    expect(parameters.all).toEqual(network(2).parameters.all);
  });
});
