import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

/** Installs what the lock file names, unless it is all there. Ends the process if that fails. */
export function installIfNeeded({ ignoreScripts = false } = {}) {
  const { dependencies, devDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
  if (Object.keys({ ...dependencies, ...devDependencies }).every((name) => existsSync(`node_modules/${name}`))) return;

  console.error("Installing dependencies. SQLite may have to compile, which takes about two minutes.");
  // The npm that started this script hands its flags down, and some are meant for a global install alone.
  const handedDown = /^npm_config_(global|location|prefix|omit|dry_run|allow_scripts)$/i;
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !handedDown.test(name)));
  const flags = ["--include=dev", "--no-audit", "--no-fund", ...(ignoreScripts ? ["--ignore-scripts"] : [])];
  const { status } = spawnSync("npm", ["ci", ...flags], {
    env,
    stdio: ["ignore", 2, 2],
    shell: process.platform === "win32",
  });
  if (status !== 0) process.exit(status ?? 1);
}
