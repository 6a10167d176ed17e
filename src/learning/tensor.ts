/** A row-major matrix. `grad` is there only when something being trained flows into it. */
export type Tensor = {
  readonly rows: number;
  readonly cols: number;
  readonly data: Float32Array;
  readonly grad: Float32Array | undefined;
};

/** A tensor that takes no gradient: zeros, or `values`. A Float32Array is shared, not copied. */
export function constant(rows: number, cols: number, values?: ArrayLike<number>): Tensor {
  if (values && values.length !== rows * cols)
    throw new RangeError(`${values.length} values do not fill ${rows}×${cols}`);
  if (values instanceof Float32Array) return { rows, cols, data: values, grad: undefined };
  return { rows, cols, data: values ? Float32Array.from(values) : new Float32Array(rows * cols), grad: undefined };
}

/** A tensor that gathers gradients. */
export function variable(rows: number, cols: number, values?: ArrayLike<number>): Tensor {
  return { ...constant(rows, cols, values), grad: new Float32Array(rows * cols) };
}

export function requireShape(tensor: Tensor, rows: number, cols: number): void {
  if (tensor.rows !== rows || tensor.cols !== cols)
    throw new RangeError(`Expected ${rows}×${cols}, not ${tensor.rows}×${tensor.cols}`);
}
