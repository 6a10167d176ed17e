import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const CLI = join(import.meta.dirname, "../../dist/cli.js");
const PEAK_MEMORY = new URL("peak-memory.js", import.meta.url).href;

/** Runs `swarmopt plan` on a cluster as a user would, and measures the whole process. */
export function planByCli(cluster, { goal, maxMoves, seconds }) {
  const folder = mkdtempSync(join(tmpdir(), "swarmopt-bench-"));
  try {
    const snapshot = join(folder, "snapshot.json");
    writeFileSync(snapshot, JSON.stringify(cluster));
    const flags = { snapshot, goal, "max-moves": maxMoves, "time-limit": seconds, "min-gain": 0, format: "json" };
    const words = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    const started = performance.now();
    const child = spawnSync(process.execPath, ["--import", PEAK_MEMORY, CLI, "plan", "--dry-run", ...words], {
      encoding: "utf8",
      maxBuffer: 2 ** 28,
      stdio: ["ignore", "pipe", "pipe", "pipe"],
    });
    const elapsed = (performance.now() - started) / 1000;
    if (child.status !== 0) throw new Error(`swarmopt plan failed: ${child.stderr}`);
    return { plan: JSON.parse(child.stdout), elapsed, megabytes: (Number(child.output[3]) * 1024) / 1e6 };
  } finally {
    rmSync(folder, { recursive: true });
  }
}
