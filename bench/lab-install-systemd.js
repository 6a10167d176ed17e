// `swarmopt install` and `uninstall` under systemd, in the emulated machine of test/lab. Needs root, and this clone's history.
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { nodeImageFiles } from "../test/support/node-image.js";
import { buildRelease } from "./lab-install/release.js";
import { checksTable } from "./lab-package/checks.js";
import { installGlobally, pack } from "./lab-package/install.js";
import { checkInMachine } from "./lab-systemd.js";

/** Adds release 0.1.0, built in `release`, and the agent's image to a job that has the package in its folder `prefix`. */
export function fillJob(job, release) {
  mkdirSync(join(job, "release"));
  for (const name of ["package.json", "dist", "config", "migrations", "models", "systemd"])
    cpSync(join(release, name), join(job, "release", name), { recursive: true });
  symlinkSync("../prefix/lib/node_modules/swarmopt/node_modules", join(job, "release/node_modules"));
  nodeImageFiles(join(job, "node-image.tar"));
}

export async function run({ log }) {
  const [job, release] = ["job", "release"].map((name) => mkdtempSync(join(tmpdir(), `swarmopt-${name}-`)));
  try {
    await installGlobally(join(job, "prefix"), await pack(job));
    fillJob(job, await buildRelease(release));
    return [checksTable("Under systemd", await checkInMachine(job, "lab-install/systemd.sh", log))];
  } finally {
    for (const folder of [job, release]) rmSync(folder, { recursive: true, force: true });
  }
}
