import { spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CLI, finished } from "./lab.js";

/** swarmopt as an operator runs it on a lab: one config, and processes on the nodes. */
export class Fleet {
  folder = mkdtempSync(join(tmpdir(), "swarmopt-fleet-"));
  config = join(this.folder, "config.yaml");
  processes = [];

  constructor(lab) {
    this.lab = lab;
  }

  /** JSON is YAML. */
  async configure(settings) {
    writeFileSync(this.config, JSON.stringify({ dataDir: this.lab.dataDir, ...settings }));
    const { code, stderr } = await this.lab.swarmopt(["init", "--config", this.config]);
    if (code !== 0) throw new Error(stderr);
  }

  /** Starts a command on node `n`. `logged(message)` gives its log lines with that message, or all of them. */
  start(n, ...args) {
    const child = this.lab.spawnOn(n, process.execPath, [CLI, ...args, "--config", this.config]);
    const ended = finished(child);
    let log = "";
    child.stderr.on("data", (text) => (log += text));
    const lines = () =>
      log
        .split("\n")
        .slice(0, -1)
        .map((line) => (line.startsWith("{") ? JSON.parse(line) : { msg: line }));
    const running = {
      ended,
      logged: (message) => lines().filter(({ msg }) => message === undefined || msg === message),
      /** Signals the command alone: nsenter, its parent, would die of it. */
      signal: async (name) => {
        const { stdout } = await finished(spawn("pgrep", ["-P", String(child.pid)]));
        process.kill(Number(stdout), name);
      },
      stop: (signal) => (child.stop(signal), ended),
    };
    this.processes.push(running);
    return running;
  }

  run = (n, ...args) => this.start(n, ...args).ended;

  async stop() {
    await Promise.all(this.processes.map((running) => running.stop("SIGKILL")));
    rmSync(this.folder, { recursive: true, force: true });
  }
}
