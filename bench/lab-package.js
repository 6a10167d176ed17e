// Installs the package outside the checkout, from its tarball and from a git URL, and plans and installs on a lab. Needs root.
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { finished, startLab } from "../test/support/lab.js";
import { Site } from "../test/support/lab-install.js";
import { importNodeImage } from "../test/support/node-image.js";
import { deploy } from "../test/support/workloads.js";
import { checksTable } from "./lab-package/checks.js";
import { installGlobally, pack, ROOT } from "./lab-package/install.js";

const SHIPPED = [
  "config/config.yaml",
  "deploy/stack.yml",
  "dist/agent.cjs",
  "dist/dashboard/index.html",
  "examples/cluster.json",
  "migrations/001-initial.sql",
  "models/alphar.json",
  "models/rl.json",
  "systemd/swarmopt.service",
];

/** `commands` are the installed ones, by where they came from. */
export async function checkInstalled(lab, commands) {
  const rows = [];
  for (const [source, command] of Object.entries(commands)) {
    const missing = SHIPPED.filter((file) => !existsSync(join(command, "../../lib/node_modules/swarmopt", file)));
    rows.push([`${source}: files missing`, missing.join(" ") || "none", missing.length === 0]);
    const args = ["plan", "--dry-run", "--format", "json", "--data-dir", lab.dataDir];
    const { code, stdout, stderr } = await finished(lab.spawnOn(1, "env", ["-C", "/", command, ...args]));
    const plan = code === 0 ? JSON.parse(stdout) : undefined;
    const { ID } = await lab.api(1, "GET", "/swarm");
    rows.push([`${source}: plan --dry-run`, plan ? `a plan, ${plan.verdict}` : stderr.trim(), plan?.swarmId === ID]);
    const site = new Site(lab, 1, { program: [command], settings: { agent: { interval: "1s" } } });
    try {
      const [installed, measured] = [await site.run("install", "--yes"), await site.measured()];
      const found = installed.stderr.trim() || `${measured.length} nodes in top`;
      rows.push([`${source}: install`, found, installed.code === 0 && measured.length === lab.numbers.length]);
      await site.run("uninstall", "--yes");
    } finally {
      await site.close();
    }
  }
  return rows;
}

export async function run({ log }) {
  const folder = mkdtempSync(join(tmpdir(), "swarmopt-package-"));
  let lab;
  try {
    log("installing the tarball, and the last commit by its git URL");
    const commands = {
      tarball: await installGlobally(join(folder, "tarball"), await pack(folder)),
      "git URL": await installGlobally(join(folder, "git"), "--install-links", `git+file://${ROOT}`),
    };
    lab = await startLab({ nodes: 2 });
    await Promise.all([deploy(lab, "web", { replicas: 4, on: [1] }), importNodeImage(lab, [2])]);
    return [checksTable(`Installed with npm, on Node ${process.versions.node}`, await checkInstalled(lab, commands))];
  } finally {
    await lab?.down();
    rmSync(folder, { recursive: true, force: true });
  }
}
