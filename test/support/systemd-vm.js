import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

const ROOT = join(import.meta.dirname, "../..");

/** The built package with what it needs to run, and this machine's Node. */
function packProduct(job) {
  const { packages } = JSON.parse(readFileSync(join(ROOT, "package-lock.json"), "utf8"));
  const needed = Object.keys(packages).filter((path) => path !== "" && !packages[path].dev);
  const own = ["package.json", "dist", "config", "migrations", "models", "systemd"];
  const archive = execFileSync("tar", ["-chf", "-", "--ignore-failed-read", ...own, ...needed], {
    cwd: ROOT,
    maxBuffer: 2 ** 30,
    stdio: ["ignore", "pipe", "ignore"],
  });
  execFileSync("tar", ["-xf", "-"], { cwd: job, input: archive });
  cpSync(process.execPath, join(job, "node"));
}

/**
 * Runs run.sh in test/lab/systemd-vm, beside the built package. `fill` puts it and its files in the job's folder.
 * Resolves to the JSON of each line that starts with "ROW ".
 */
export async function runInSystemdVm(fill, { log, env }) {
  const job = mkdtempSync(join(tmpdir(), "swarmopt-job-"));
  const rows = [];
  try {
    chmodSync(job, 0o755);
    packProduct(job);
    fill(job);
    const options = { stdio: ["ignore", "pipe", "inherit"], env: { ...process.env, ...env } };
    const machine = spawn(join(ROOT, "test/lab/systemd-vm"), [job], options);
    createInterface({ input: machine.stdout }).on("line", (line) => {
      log(line);
      if (line.startsWith("ROW ")) rows.push(JSON.parse(line.slice("ROW ".length)));
    });
    const [status] = await once(machine, "close");
    if (status !== 0) throw new Error(`The job in the machine ended with status ${status}`);
    return rows;
  } finally {
    rmSync(job, { recursive: true, force: true });
  }
}
