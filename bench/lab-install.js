// `swarmopt install` and `uninstall` on real engines, without systemd. Needs root, and this clone's history.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { changes } from "./lab-install/changes.js";
import { fresh } from "./lab-install/fresh.js";
import { holds } from "./lab-install/holds.js";
import { managers } from "./lab-install/managers.js";
import { buildRelease, overRelease } from "./lab-install/release.js";
import { inLab } from "./lab-install/scene.js";
import { checksTable } from "./lab-package/checks.js";

export async function run({ log }) {
  const folder = mkdtempSync(join(tmpdir(), "swarmopt-release-"));
  try {
    await buildRelease(folder);
    return [
      checksTable("A fresh swarm of four nodes", await inLab({ nodes: 4 }, log, fresh)),
      checksTable("Faults and changes", await inLab({ nodes: 4 }, log, changes)),
      checksTable("The fast loop, from the agent's container", await inLab({ nodes: 2 }, log, holds)),
      checksTable("Three managers", await inLab({ nodes: 4, managers: 3 }, log, managers)),
      checksTable("Over release 0.1.0", await inLab({ nodes: 3 }, log, (scene) => overRelease(scene, folder))),
    ];
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
