import { accessSync, constants, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf, messageOf, UserError } from "../base/errors.js";
import { type ModelFile, modelText } from "../learning/model-file.js";

function writing<T>(folder: string, write: () => T): T {
  try {
    return write();
  } catch (error) {
    const cause = codeOf(error) ?? messageOf(error);
    throw new UserError(`Cannot write a model in ${folder} (${cause}). Name a folder that you may write, with room.`);
  }
}

/** Makes the folder, so that a fault shows before the training rather than after it. */
export function prepareModelFolder(folder: string): void {
  writing(folder, () => {
    mkdirSync(folder, { recursive: true });
    accessSync(folder, constants.W_OK);
  });
}

/** A daemon that reads the model meanwhile gets the old one or the new, never a part. Returns the path. */
export function saveModel(folder: string, file: ModelFile): string {
  const path = join(folder, `${file.name}.json`);
  const unfinished = `${path}.${process.pid}.tmp`;
  return writing(folder, () => {
    try {
      writeFileSync(unfinished, modelText(file), { flush: true });
      renameSync(unfinished, path);
      return path;
    } finally {
      rmSync(unfinished, { force: true });
    }
  });
}
