import { accessSync, constants, mkdirSync } from "node:fs";
import { join } from "node:path";
import { writeAtomically } from "../base/atomic-write.js";
import { codeOf, messageOf, UserError } from "../base/errors.js";
import { type ModelFile, modelText } from "../learning/model-file.js";

function refusal(folder: string, error: unknown): UserError {
  const cause = codeOf(error) ?? messageOf(error);
  return new UserError(`Cannot write a model in ${folder} (${cause}). Name a folder that you may write, with room.`);
}

/** Makes the folder, so that a fault shows before the training rather than after it. */
export function prepareModelFolder(folder: string): void {
  try {
    mkdirSync(folder, { recursive: true });
    accessSync(folder, constants.W_OK);
  } catch (error) {
    throw refusal(folder, error);
  }
}

/** A daemon that reads the model meanwhile gets the old one or the new, never a part. Returns the path. */
export async function saveModel(folder: string, file: ModelFile): Promise<string> {
  const path = join(folder, `${file.name}.json`);
  await writeAtomically(path, modelText(file)).catch((error: unknown) => {
    throw refusal(folder, error);
  });
  return path;
}
