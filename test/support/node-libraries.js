import { execFileSync } from "node:child_process";
import { realpathSync } from "node:fs";

/** The shared libraries that this machine's Node needs in a container: each file, and the path that it is sought at. */
export function nodeLibraries() {
  const paths = execFileSync("ldd", [process.execPath], { encoding: "utf8" }).match(/\/\S+/g);
  return paths.map((path) => [realpathSync(path), path]);
}
