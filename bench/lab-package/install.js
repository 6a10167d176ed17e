import { execFile } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";

export const ROOT = join(import.meta.dirname, "../..");

export async function sh(command, args, options) {
  const { stdout } = await promisify(execFile)(command, args, { maxBuffer: 1 << 26, ...options });
  return stdout.trim();
}

/** Offers this checkout's SQLite binding as the prebuilt one that npm would download, which saves compiling it. */
export async function offerBinding(folder) {
  const sqlite = join(ROOT, "node_modules/better-sqlite3");
  const { version } = JSON.parse(readFileSync(join(sqlite, "package.json"), "utf8"));
  const name = `better-sqlite3-v${version}-node-v${process.versions.modules}-linux-${process.arch}.tar.gz`;
  mkdirSync(folder, { recursive: true });
  await sh("tar", ["-czf", join(folder, name), "-C", sqlite, "build/Release/better_sqlite3.node"]);
}

export async function pack(folder) {
  return join(folder, await sh("npm", ["pack", "--silent", "--pack-destination", folder], { cwd: ROOT }));
}

/** Installs as docs/guides/install.md says, under `prefix`, and gives the command's path. */
export async function installGlobally(prefix, ...source) {
  const prebuilds = join(prefix, "prebuilds");
  await offerBinding(prebuilds);
  await sh("npm", ["install", "--global", "--prefix", prefix, ...source], {
    cwd: prefix,
    env: { ...process.env, npm_config_better_sqlite3_local_prebuilds: prebuilds },
  });
  return join(prefix, "bin/swarmopt");
}
