import { multiplyInto, transposed, view } from "./multiply.js";
import { constant, requireShape, variable, type Tensor } from "./tensor.js";

/** Reverse-mode differentiation: each operation computes at once, and notes how to pass its gradient back. */
export class Tape {
  /** Records nothing and allocates no gradients: for deciding rather than training. */
  static readonly off = new Tape(false);

  private readonly steps: (() => void)[] = [];

  constructor(private readonly recording = true) {}

  /** Adds the gradient of the sum of `loss` to every variable behind it, and empties the tape. */
  backward(loss: Tensor): void {
    if (!loss.grad) throw new Error("The loss depends on no variable, or was not recorded");
    loss.grad.fill(1);
    for (let step = this.steps.pop(); step; step = this.steps.pop()) step();
  }

  /** The zeroed result of an operation, for the caller to fill. `back` adds to the gradients of `inputs`. */
  result(rows: number, cols: number, inputs: readonly Tensor[], back: (grad: Float32Array) => void): Tensor {
    if (!this.recording || !inputs.some((input) => input.grad)) return constant(rows, cols);
    const out = variable(rows, cols);
    this.steps.push(() => back(out.grad!));
    return out;
  }

  /** `a·b`, with the row `bias` added to every row. */
  matmul(a: Tensor, b: Tensor, bias?: Tensor): Tensor {
    requireShape(b, a.cols, b.cols);
    const { cols } = b;
    const out = this.result(a.rows, cols, bias ? [a, b, bias] : [a, b], (grad) => {
      if (a.grad) multiplyInto(a.grad, view(out, grad), transposed(view(b, b.data)));
      if (b.grad) multiplyInto(b.grad, transposed(view(a, a.data)), view(out, grad));
      if (bias?.grad) for (let row = 0; row < a.rows; row++) addRun(bias.grad, 0, grad, row * cols, cols);
    });
    if (bias) {
      requireShape(bias, 1, cols);
      for (let row = 0; row < a.rows; row++) out.data.set(bias.data, row * cols);
    }
    multiplyInto(out.data, view(a, a.data), view(b, b.data));
    return out;
  }

  add(...terms: [Tensor, ...Tensor[]]): Tensor {
    const { rows, cols } = terms[0];
    const out = this.result(rows, cols, terms, (grad) => {
      for (const term of terms) if (term.grad) addRun(term.grad, 0, grad, 0, grad.length);
    });
    for (const term of terms) {
      requireShape(term, rows, cols);
      addRun(out.data, 0, term.data, 0, rows * cols);
    }
    return out;
  }

  /** Elementwise. `b` may be narrower: each of its columns then scales an equal run of `a`'s, such as one head. */
  multiply(a: Tensor, b: Tensor): Tensor {
    const run = a.cols / b.cols;
    requireShape(a, b.rows, Math.floor(run) * b.cols);
    const [left, right] = [a.data, b.data];
    const out = this.result(a.rows, a.cols, [a, b], (grad) => {
      for (let j = 0; j < right.length; j++)
        for (let i = j * run; i < (j + 1) * run; i++) {
          if (a.grad) a.grad[i]! += grad[i]! * right[j]!;
          if (b.grad) b.grad[j]! += grad[i]! * left[i]!;
        }
    });
    const { data } = out;
    for (let j = 0; j < right.length; j++) for (let i = j * run; i < (j + 1) * run; i++) data[i] = left[i]! * right[j]!;
    return out;
  }

  scale(a: Tensor, factor: number): Tensor {
    return this.map(
      a,
      (x) => x * factor,
      () => factor,
    );
  }

  /** Leaky when `leak`, the slope below zero, is given. */
  relu(a: Tensor, leak = 0): Tensor {
    const { data: input, grad: into } = a;
    const out = this.result(a.rows, a.cols, [a], (grad) => {
      for (let i = 0; i < grad.length; i++) into![i]! += input[i]! > 0 ? grad[i]! : leak * grad[i]!;
    });
    const { data } = out;
    for (let i = 0; i < data.length; i++) data[i] = input[i]! > 0 ? input[i]! : leak * input[i]!;
    return out;
  }

  tanh(a: Tensor): Tensor {
    return this.map(a, Math.tanh, (_, y) => 1 - y * y);
  }

  log(a: Tensor): Tensor {
    return this.map(a, Math.log, (x) => 1 / x);
  }

  /** Any elementwise function, given its slope at input `x` and output `y`. */
  map(a: Tensor, apply: (x: number) => number, slope: (x: number, y: number) => number): Tensor {
    const out: Tensor = this.result(a.rows, a.cols, [a], (grad) => {
      for (let i = 0; i < grad.length; i++) a.grad![i]! += grad[i]! * slope(a.data[i]!, out.data[i]!);
    });
    for (let i = 0; i < a.data.length; i++) out.data[i] = apply(a.data[i]!);
    return out;
  }

  /** Side by side. */
  concat(...parts: [Tensor, ...Tensor[]]): Tensor {
    const { rows } = parts[0];
    const starts = [0];
    for (const part of parts) starts.push(starts.at(-1)! + part.cols);
    const cols = starts.at(-1)!;
    const out = this.result(rows, cols, parts, (grad) => {
      parts.forEach(({ grad: into, cols: width }, index) => {
        if (into)
          for (let row = 0; row < rows; row++) addRun(into, row * width, grad, row * cols + starts[index]!, width);
      });
    });
    parts.forEach((part, index) => {
      requireShape(part, rows, part.cols);
      for (let row = 0; row < rows; row++)
        addRun(out.data, row * cols + starts[index]!, part.data, row * part.cols, part.cols);
    });
    return out;
  }

  /** Row `i` of the result is row `index[i]` of `a`. */
  gather(a: Tensor, index: ArrayLike<number>): Tensor {
    const { cols } = a;
    const out = this.result(index.length, cols, [a], (grad) => scatterRows(a.grad!, grad, index, cols));
    gatherRows(out.data, a.data, index, cols);
    return out;
  }

  /** Sums the rows of `a` into `count` rows: row `i` goes to row `segment[i]`. */
  segmentSum(a: Tensor, segment: ArrayLike<number>, count: number): Tensor {
    const { cols } = a;
    requireShape(a, segment.length, cols);
    const out = this.result(count, cols, [a], (grad) => gatherRows(a.grad!, grad, segment, cols));
    scatterRows(out.data, a.data, segment, cols);
    return out;
  }

  /** A softmax down each column, among the rows of each of `count` segments. */
  segmentSoftmax(a: Tensor, segment: ArrayLike<number>, count: number): Tensor {
    const { rows, cols } = a;
    requireShape(a, segment.length, cols);
    const group = new Int32Array(rows * cols);
    for (let row = 0; row < rows; row++)
      for (let col = 0; col < cols; col++) group[row * cols + col] = segment[row]! * cols + col;
    const out: Tensor = this.result(rows, cols, [a], (grad) => {
      const expected = new Float64Array(count * cols);
      for (let i = 0; i < group.length; i++) expected[group[i]!]! += grad[i]! * out.data[i]!;
      for (let i = 0; i < group.length; i++) a.grad![i]! += out.data[i]! * (grad[i]! - expected[group[i]!]!);
    });
    const largest = new Float64Array(count * cols).fill(-Infinity);
    const totals = new Float64Array(count * cols);
    for (let i = 0; i < group.length; i++) largest[group[i]!] = Math.max(largest[group[i]!]!, a.data[i]!);
    for (let i = 0; i < group.length; i++)
      totals[group[i]!]! += out.data[i] = Math.exp(a.data[i]! - largest[group[i]!]!);
    for (let i = 0; i < group.length; i++) out.data[i]! /= totals[group[i]!]!;
    return out;
  }

  /** The sum of `a`, weighted elementwise. With `weights` a gradient found elsewhere, it carries that gradient in. */
  weightedSum(a: Tensor, weights: ArrayLike<number>): Tensor {
    const out = this.result(1, 1, [a], (grad) => {
      for (let i = 0; i < a.data.length; i++) a.grad![i]! += grad[0]! * weights[i]!;
    });
    out.data[0] = a.data.reduce((total, value, i) => total + value * weights[i]!, 0);
    return out;
  }

  /** The mean Huber loss: half the squared error up to `delta`, linear past it. Infinity gives plain least squares. */
  huberLoss(a: Tensor, targets: ArrayLike<number>, delta = 1): Tensor {
    const { length } = a.data;
    const errors = Float64Array.from(a.data, (value, i) => value - targets[i]!);
    const slopes = errors.map((error) => Math.max(-delta, Math.min(delta, error)));
    const out = this.result(1, 1, [a], (grad) => {
      for (let i = 0; i < length; i++) a.grad![i]! += (grad[0]! * slopes[i]!) / length;
    });
    out.data[0] = slopes.reduce((total, slope, i) => total + slope * (errors[i]! - slope / 2), 0) / length;
    return out;
  }
}

function addRun(into: Float32Array, at: number, from: Float32Array, start: number, length: number): void {
  for (let i = 0; i < length; i++) into[at + i]! += from[start + i]!;
}

function gatherRows(into: Float32Array, from: Float32Array, index: ArrayLike<number>, cols: number): void {
  for (let row = 0; row < index.length; row++) addRun(into, row * cols, from, index[row]! * cols, cols);
}

function scatterRows(into: Float32Array, from: Float32Array, index: ArrayLike<number>, cols: number): void {
  for (let row = 0; row < index.length; row++) addRun(into, index[row]! * cols, from, row * cols, cols);
}
