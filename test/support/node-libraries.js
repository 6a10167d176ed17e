import { execFileSync } from "node:child_process";
import { realpathSync } from "node:fs";

/** The shared libraries that this machine's Node needs in a container: each file, and the path that it is sought at. */
export function nodeLibraries() {
  // This is how ldd asks the loader. modern-vm has no ldd.
  const env = { ...process.env, LD_TRACE_LOADED_OBJECTS: "1" };
  const paths = execFileSync(process.execPath, { env, encoding: "utf8" }).match(/\/\S+/g);
  return paths.map((path) => [realpathSync(path), path]);
}
