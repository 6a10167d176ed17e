// Fixed limits and measuring on cgroup v2 with the systemd driver, in the emulated machine of test/lab. Needs root.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

const ROOT = join(import.meta.dirname, "..");

/** The built package with what it needs to run, and the checks. */
function packJob(job) {
  const { packages } = JSON.parse(readFileSync(join(ROOT, "package-lock.json"), "utf8"));
  const needed = Object.keys(packages).filter((path) => path !== "" && !packages[path].dev);
  const own = ["package.json", "dist", "config", "migrations", "models"];
  const archive = execFileSync("tar", ["-chf", "-", "--ignore-failed-read", ...own, ...needed], {
    cwd: ROOT,
    maxBuffer: 2 ** 30,
    stdio: ["ignore", "pipe", "ignore"],
  });
  execFileSync("tar", ["-xf", "-"], { cwd: job, input: archive });
  cpSync(join(import.meta.dirname, "lab-limits-v2"), job, { recursive: true });
  cpSync(process.execPath, join(job, "node"));
}

export async function run({ log }) {
  const job = mkdtempSync(join(tmpdir(), "swarmopt-job-"));
  const rows = [];
  try {
    packJob(job);
    const machine = spawn(join(ROOT, "test/lab/systemd-vm"), [job], { stdio: ["ignore", "pipe", "inherit"] });
    createInterface({ input: machine.stdout }).on("line", (line) => {
      log(line);
      if (line.startsWith("ROW ")) rows.push(JSON.parse(line.slice("ROW ".length)));
    });
    const [status] = await once(machine, "close");
    if (status !== 0) throw new Error(`The checks in the machine ended with status ${status}`);
  } finally {
    rmSync(job, { recursive: true, force: true });
  }
  if (rows.some(([, , , ok]) => !ok)) process.exitCode = 1;
  return [
    {
      title: "Limits and measuring on cgroup v2, under systemd",
      columns: ["Check", "Expected", "Found", "Holds"],
      rows: rows.map(([check, wanted, found, ok]) => [check, wanted, found, ok ? "yes" : "NO"]),
    },
  ];
}
