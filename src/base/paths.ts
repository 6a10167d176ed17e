import { posix } from "node:path";

/** Whether a path on a node is the folder, or lies in it. `/srv/ab` does not lie in `/srv/a`. */
export function isUnder(path: string, folder: string): boolean {
  return posix.join(path, "/").startsWith(posix.join(folder, "/"));
}
