import { spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { CLI, finished, waitFor } from "./lab.js";
import { footprint } from "./lab-footprint.js";

/** One node's own files and swarmopt, as an operator has them there. `program` is the command, with its first words. */
export class Site {
  folder = mkdtempSync(join(tmpdir(), "swarmopt-site-"));
  config = join(this.folder, "etc/config.yaml");
  secretsDir = join(this.folder, "etc/secrets");
  dataDir = join(this.folder, "data");
  children = [];

  constructor(lab, node, { settings, program = [process.execPath, CLI] } = {}) {
    Object.assign(this, { lab, node, program });
    if (settings) this.configure(settings);
  }

  /** JSON is YAML. */
  configure(settings) {
    mkdirSync(join(this.folder, "etc"), { recursive: true });
    writeFileSync(this.config, JSON.stringify(settings));
  }

  spawn(command, args) {
    const child = this.lab.spawnOn(this.node, "env", ["-C", "/", command, ...args]);
    const running = Object.assign(child, { ended: finished(child) });
    this.children.push(running);
    return running;
  }

  start(args, [command, ...first] = this.program) {
    return this.spawn(command, [...first, ...args, "--config", this.config, "--data-dir", this.dataDir]);
  }

  run = (...args) => this.start(args).ended;

  /** What a command printed as JSON, with its exit code. */
  async json(...args) {
    const { code, stdout, stderr } = await this.run(...args, "--format", "json");
    if (stdout === "") throw new Error(`swarmopt ${args.join(" ")}: ${stderr}`);
    return { code, ...JSON.parse(stdout) };
  }

  /** Runs the line that `install` printed. */
  async startDaemon(line, patience) {
    const daemon = this.spawn("sh", ["-c", `exec ${line}`]);
    let log = "";
    daemon.stderr.on("data", (text) => (log += text));
    await waitFor("the daemon", () => log.includes("daemon started"), patience);
    return daemon;
  }

  /** The nodes that `top` has figures for. */
  async measured() {
    const { nodes } = await this.json("top");
    return nodes.flatMap(({ name, usage }) => (usage ? name : [])).sort();
  }

  query(sql, ...values) {
    const database = new Sqlite(join(this.dataDir, "swarmopt.db"), { readonly: true });
    try {
      return database.prepare(sql).all(...values);
    } finally {
      database.close();
    }
  }

  /** From `since` on, the seconds of node `n`'s longest time without a sample, and of its longest time in two samples. */
  coverage(n, since) {
    const rows = this.query(
      "SELECT at, seconds FROM samples WHERE node_id = ? AND at > ? ORDER BY at",
      this.lab.nodeId(n),
      since,
    );
    const spaces = rows.slice(1).map(({ at, seconds }, index) => (at - rows[index].at) / 1000 - seconds);
    return { samples: rows.length, gap: Math.max(0, ...spaces), overlap: Math.max(0, -Math.min(...spaces)) };
  }

  async close() {
    for (const child of this.children) child.stop("SIGKILL");
    await Promise.all(this.children.map(({ ended }) => ended));
    rmSync(this.folder, { recursive: true, force: true });
  }
}

/** Signals a site's command alone: nsenter, its parent, would die of it. */
export async function signal(child, name) {
  const { stdout } = await finished(spawn("pgrep", ["-P", String(child.pid)]));
  process.kill(Number(stdout), name);
}

/** The swarm's footprint, and each node's volumes, networks and files under /run. */
export async function wholeFootprint(lab) {
  const onNodes = lab.numbers.map(async (n) => ({
    volumes: (await lab.api(n, "GET", "/volumes")).Volumes?.map(({ Name }) => Name).sort() ?? [],
    networks: (await lab.api(n, "GET", "/networks")).map(({ Name }) => Name).sort(),
    files: (await lab.script("exec", n, "ls", "/run")).split("\n").filter((name) => name.includes("swarmopt")),
  }));
  return { ...(await footprint(lab)), onNodes: await Promise.all(onNodes) };
}

/** Has node `n` drop or reject what it sends to the agents' port, and gives the way to undo that. */
export async function blockPort(lab, n, how = "DROP") {
  const rule = (verb) => lab.script("exec", n, "iptables", verb, "OUTPUT", "-p", "tcp", "--dport", 7947, "-j", how);
  await rule("-I");
  return () => rule("-D");
}
