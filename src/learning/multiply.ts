import type { Tensor } from "./tensor.js";

/** A matrix read through strides, so that a transpose costs nothing. */
export type View = { data: Float32Array; rows: number; cols: number; down: number; across: number };

export function view({ rows, cols }: Tensor, data: Float32Array): View {
  return { data, rows, cols, down: cols, across: 1 };
}

export function transposed({ data, rows, cols, down, across }: View): View {
  return { data, rows: cols, cols: rows, down: across, across: down };
}

/** `out += a·b`. Nearly all of training is spent here, so it fills two rows by four columns at a time. */
export function multiplyInto(out: Float32Array, a: View, b: View): void {
  const rows = a.rows - (a.rows % 2);
  const cols = b.cols - (b.cols % 4);
  for (let row = 0; row < rows; row += 2) multiplyTwoRows(out, a, b, row, cols);
  for (let row = 0; row < a.rows; row++)
    for (let col = row < rows ? cols : 0; col < b.cols; col++) out[row * b.cols + col]! += dot(a, b, row, col);
}

function dot(a: View, b: View, row: number, col: number): number {
  const { data: left, cols: depth, across } = a;
  const { data: right, down } = b;
  let total = 0;
  for (let k = 0, i = row * a.down, j = col * b.across; k < depth; k++, i += across, j += down)
    total += left[i]! * right[j]!;
  return total;
}

function multiplyTwoRows(out: Float32Array, a: View, b: View, row: number, cols: number): void {
  const { data: left, cols: depth, down: aDown, across: aAcross } = a;
  const { data: right, cols: width, down: bDown, across: bAcross } = b;
  for (let col = 0; col < cols; col += 4) {
    let [t0, t1, t2, t3, u0, u1, u2, u3] = [0, 0, 0, 0, 0, 0, 0, 0];
    // `| 0` spares the compiler its overflow checks.
    for (let k = 0, i = row * aDown, j = col * bAcross; k < depth; k++, i = (i + aAcross) | 0, j = (j + bDown) | 0) {
      const top = left[i]!;
      const under = left[(i + aDown) | 0]!;
      const b0 = right[j]!;
      const b1 = right[(j + bAcross) | 0]!;
      const b2 = right[(j + bAcross + bAcross) | 0]!;
      const b3 = right[(j + bAcross + bAcross + bAcross) | 0]!;
      t0 += top * b0;
      t1 += top * b1;
      t2 += top * b2;
      t3 += top * b3;
      u0 += under * b0;
      u1 += under * b1;
      u2 += under * b2;
      u3 += under * b3;
    }
    const at = row * width + col;
    out[at]! += t0;
    out[at + 1]! += t1;
    out[at + 2]! += t2;
    out[at + 3]! += t3;
    out[at + width]! += u0;
    out[at + width + 1]! += u1;
    out[at + width + 2]! += u2;
    out[at + width + 3]! += u3;
  }
}
