import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { readDocument } from "../base/document.js";
import { UserError } from "../base/errors.js";
import { packageFile } from "../base/files.js";
import { firstVersion, parseNumber, spelled, validate } from "../base/validate.js";
import type { Parameters } from "./layers.js";
import type { Tensor } from "./tensor.js";

const LIMITS = { bytes: 16 * 1024 ** 2, values: 10_000 };
const CURE = "Run `swarmopt train` again, or delete the file to use the weights that ship with swarmopt.";

/** By tensor, the shape that it had, and which old row or column each new one takes. The rest are zero. */
export type Migration = Record<string, { was: [number, number]; rows?: number[]; cols?: number[] }>;

/** What a model is for. `revision` rises whenever its inputs or layers change. An older file needs a migration. */
export type ModelKind = { name: string; revision: number; migrations?: Record<number, Migration> };

const count = spelled(parseNumber, z.int().min(1));

const modelFileSchema = z.object({
  version: firstVersion,
  name: z.string().trim(),
  revision: spelled(parseNumber, z.int()),
  /** How it was trained: seed, steps and the like. */
  training: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])),
  /** Values are little-endian 32-bit floats in base64, so that they come back exactly. */
  tensors: z.record(
    z.string(),
    z.object({ rows: count, cols: count, values: spelled((text) => text.replace(/\s/g, ""), z.base64()) }),
  ),
});

export type ModelFile = z.infer<typeof modelFileSchema>;

export function toModelFile(kind: ModelKind, parameters: Parameters, training: ModelFile["training"]): ModelFile {
  const tensors = [...parameters.named].map(([name, { rows, cols, data }]) => {
    const bytes = Buffer.alloc(data.length * 4);
    data.forEach((value, index) => bytes.writeFloatLE(value, index * 4));
    return [name, { rows, cols, values: bytes.toString("base64") }] as const;
  });
  return { version: 1, name: kind.name, revision: kind.revision, training, tensors: Object.fromEntries(tensors) };
}

/** The text to save. Equal models give equal text. */
export function modelText(file: ModelFile): string {
  return `${JSON.stringify(file, undefined, 2)}\n`;
}

function migrated(values: Float32Array, { was, rows, cols }: Migration[string], into: Tensor): Float32Array {
  return into.data.map((_, index) => {
    const [row, col] = [Math.floor(index / into.cols), index % into.cols];
    const [oldRow, oldCol] = [rows ? rows[row] : row, cols ? cols[col] : col];
    return oldRow === undefined || oldCol === undefined ? 0 : values[oldRow * was[1] + oldCol]!;
  });
}

/** Fills `parameters` from a model file's parsed JSON, or refuses it and leaves them as they were. */
export function loadWeights(kind: ModelKind, parameters: Parameters, input: unknown, subject = "The model"): ModelFile {
  const file = validate(modelFileSchema, input, subject, CURE);
  const migration = file.revision === kind.revision ? {} : kind.migrations?.[file.revision];
  if (file.name.toLowerCase() !== kind.name.toLowerCase() || !migration)
    throw new UserError(
      `${subject} is not revision ${kind.revision} of ${kind.name}, which this release uses. ${CURE}`,
    );
  const decoded = [...parameters.named].map(([name, tensor]) => {
    const [saved, change] = [file.tensors[name], migration[name]];
    const [rows, cols] = change?.was ?? [tensor.rows, tensor.cols];
    const bytes = Buffer.from(saved?.values ?? "", "base64");
    if (saved?.rows !== rows || saved.cols !== cols || bytes.length !== rows * cols * 4)
      throw new UserError(`${subject} is malformed: ${name} is not ${rows}×${cols} values. ${CURE}`);
    const values = new Float32Array(rows * cols).map((_, index) => bytes.readFloatLE(index * 4));
    if (!values.every(Number.isFinite))
      throw new UserError(`${subject} is malformed: ${name} holds a value that is not a number. ${CURE}`);
    return { data: tensor.data, values: change ? migrated(values, change, tensor) : values };
  });
  for (const { data, values } of decoded) data.set(values);
  return file;
}

/** `NAME.json` in `modelDir` if the user has trained one, or else the one that ships in the package. */
export function modelPath(kind: ModelKind, modelDir?: string): string {
  const trained = modelDir === undefined ? undefined : join(modelDir, `${kind.name}.json`);
  return trained !== undefined && existsSync(trained) ? trained : packageFile(`models/${kind.name}.json`);
}

export function readWeights(kind: ModelKind, parameters: Parameters, path: string): ModelFile {
  const file = readDocument(path, { name: "model", schema: modelFileSchema, limits: LIMITS, cure: CURE });
  return loadWeights(kind, parameters, file, `The model ${path}`);
}

/** The user's model if there is a valid one, or else the shipped one. `onFault` is told why theirs was passed over. */
export function readOwnOrShipped<Model>(
  kind: ModelKind,
  read: (path: string) => Model,
  modelDir?: string,
  onFault?: (message: string) => void,
): Model {
  const [chosen, shipped] = [modelPath(kind, modelDir), modelPath(kind)];
  try {
    return read(chosen);
  } catch (error) {
    if (chosen === shipped || !(error instanceof UserError)) throw error;
    onFault?.(error.message);
    return read(shipped);
  }
}
