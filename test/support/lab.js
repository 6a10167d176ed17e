import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const SCRIPT = fileURLToPath(new URL("../lab/swarm-lab", import.meta.url));
export const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));
export const IMAGE = "lab/busybox";

/** Polls until `probe` gives something truthy, and returns that. A probe that throws is tried again. */
export async function waitFor(what, probe, { timeoutMs = 60_000, intervalMs = 100 } = {}) {
  const deadline = Date.now() + timeoutMs;
  for (let cause; ; await sleep(intervalMs)) {
    try {
      const found = await probe();
      if (found) return found;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline) throw new Error(`Timed out waiting for ${what}`, { cause });
  }
}

/** Resolves to `{ code, signal, stdout, stderr }` when a child with piped output ends. */
export async function finished(child) {
  const output = { stdout: "", stderr: "" };
  for (const name of Object.keys(output)) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
  const [code, signal] = await once(child, "close");
  return { code, signal, ...output };
}

/** A real swarm on this machine. Nodes are numbered from 1, named node1..nodeN, and the first ones are the managers. */
class Lab {
  /** Swarm's id for each node, by number. */
  ids = {};
  dataDir = mkdtempSync(join(tmpdir(), "swarmopt-data-"));

  constructor(name, size) {
    this.directory = `/var/tmp/${name}`;
    this.numbers = Array.from({ length: size }, (_, index) => index + 1);
    this.env = { ...process.env, SWARM_LAB_NAME: name, SWARM_LAB_DIR: this.directory };
  }

  async script(...args) {
    const { stdout } = await promisify(execFile)(SCRIPT, args.map(String), { env: this.env, maxBuffer: 1 << 26 });
    return stdout.trim();
  }

  socket = (n = 1) => `${this.directory}/node${n}/docker.sock`;
  dockerHost = (n = 1) => `unix://${this.socket(n)}`;
  address = (n) => `10.77.0.${n}`;
  nodeId = (n) => this.ids[n];
  nodeNumber = (id) => this.numbers.find((n) => this.ids[n] === id);

  /** The docker client's output against node `n`. */
  docker = (n, ...args) => this.script("docker", n, ...args);
  cap = (n, cores, mebibytes) => this.script("cap", n, cores, mebibytes);
  kill = (n) => this.script("kill", n);
  start = (n) => this.script("start", n);
  cut = (n) => this.script("cut", n);
  heal = (n) => this.script("heal", n);

  /** Node `n`'s root cgroup as the host sees it: that of one controller on v1, the only one on v2. */
  cgroup(n, controller) {
    const groups = readFileSync(`${this.directory}/cgroups`, "utf8").trim().split("\n");
    const group =
      groups.length === 1 ? groups[0] : groups.find((path) => path.split("/")[4].split(",").includes(controller));
    if (!group) throw new Error(`No cgroup has the controller ${controller}`);
    return `${group}/node${n}`;
  }

  /** One Engine API call, by code that shares nothing with the product. Rejects with `status` on an HTTP error. */
  async api(n, method, path, body) {
    const call = request({ socketPath: this.socket(n), method, path, headers: { "content-type": "application/json" } });
    const [response] = await once(call.end(body && JSON.stringify(body)), "response");
    const text = Buffer.concat(await response.toArray()).toString();
    if (response.statusCode >= 400)
      throw Object.assign(new Error(`${method} ${path}: ${text}`), { status: response.statusCode });
    return text === "" ? undefined : JSON.parse(text);
  }

  /** Every task of a service, by its name or id. */
  tasks(service, n = 1) {
    return this.api(n, "GET", `/tasks?filters=${encodeURIComponent(JSON.stringify({ service: [service] }))}`);
  }

  async runningTasks(service, n = 1) {
    return (await this.tasks(service, n)).filter(
      (task) => task.Status.State === "running" && task.DesiredState === "running",
    );
  }

  /** A process as if on node `n`. It leads a process group, which `stop` signals, since nsenter passes no signal on. */
  spawnOn(n, command, args = [], { env } = {}) {
    const child = spawn(SCRIPT, ["exec", String(n), command, ...args], {
      env: { ...this.env, ...env },
      detached: true,
    });
    const stop = (signal = "SIGTERM") => {
      if (child.exitCode === null && child.signalCode === null) process.kill(-Number(child.pid), signal);
    };
    return Object.assign(child, { stop });
  }

  /** Runs the built command on the host, against a node's socket. Resolves as `finished` does, whatever the exit code. */
  swarmopt(args, { node = 1, env } = {}) {
    const dataDir = args.includes("--data-dir") ? [] : ["--data-dir", this.dataDir];
    const environment = { ...process.env, DOCKER_HOST: this.dockerHost(node), ...env };
    return finished(
      spawn(process.execPath, [CLI, ...args, ...dataDir], { env: environment, stdio: ["ignore", "pipe", "pipe"] }),
    );
  }

  waitFor = waitFor;

  async down() {
    await this.script("down");
    rmSync(this.dataDir, { recursive: true, force: true });
  }
}

/** Starts a lab, after clearing one of the same name that a crashed run left. */
export async function startLab({ nodes = 3, managers = 1, name = "swarmopt-test", disk = "" } = {}) {
  const lab = new Lab(name, nodes);
  lab.env.SWARM_LAB_DISK = disk;
  try {
    await lab.script("down");
    await lab.script("up", nodes, managers);
    for (const node of await lab.api(1, "GET", "/nodes"))
      lab.ids[node.Description.Hostname.replace("node", "")] = node.ID;
  } catch (error) {
    await lab.down();
    throw error;
  }
  return lab;
}
