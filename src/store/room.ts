import { statfsSync } from "node:fs";
import { dirname } from "node:path";
import { UserError } from "../base/errors.js";

/** With less than this, a write succeeds or fails by chance, according to the pages that SQLite happens to have free. */
const LEAST_ROOM = 1024 ** 2;

export function diskIsFull(databasePath: string): UserError {
  return new UserError(`The disk that holds ${databasePath} is full. Free some room.`);
}

/** False where it cannot be told, as for a folder that does not exist yet, or a file system that gives no size. */
export function lacksRoom(databasePath: string): boolean {
  try {
    const { blocks, bavail, bsize } = statfsSync(dirname(databasePath));
    return blocks > 0 && bavail * bsize < LEAST_ROOM;
  } catch {
    return false;
  }
}

export function insistOnRoom(databasePath: string): void {
  if (lacksRoom(databasePath)) throw diskIsFull(databasePath);
}
