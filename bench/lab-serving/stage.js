// A lab that serves requests: the manager holds the client and no replica, and the other nodes hold the services.
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { percentile } from "../../dist/base/collections.js";
import { Fleet } from "../../test/support/fleet.js";
import { startLab, waitFor } from "../../test/support/lab.js";
import { deploy } from "../../test/support/workloads.js";
import { roundsPerMillisecond } from "./spin.js";
import { importImage, SERVING_IMAGE } from "./image.js";

export const NETWORK = "front";

const healthCheck = (seconds) => [
  "--health-cmd=wget -q -O /dev/null http://127.0.0.1/health",
  `--health-interval=${seconds}s`,
  "--health-start-period=1m",
];

export class Stage {
  answers = [];
  isQuiet = true;

  /** Runs `work` on a stage of its own, with the daemon and an agent on every worker. */
  static async with(workers, settings, work) {
    const stage = new Stage();
    stage.lab = await startLab({ nodes: workers + 1, name: "swarmopt-bench" });
    stage.fleet = new Fleet(stage.lab);
    stage.workers = stage.lab.numbers.slice(1);
    try {
      await stage.start(settings);
      return await work(stage);
    } finally {
      stage.client?.stop("SIGKILL");
      await stage.fleet.stop();
      await stage.lab.down();
    }
  }

  async start(settings) {
    const { lab, fleet } = this;
    this.speed = roundsPerMillisecond();
    await importImage(lab);
    await lab.docker(1, "node", "update", "--label-add=swarmopt.enable=false", "node1");
    await lab.docker(1, "network", "create", "--driver=overlay", "--attachable", NETWORK);
    writeFileSync(
      fleet.config,
      JSON.stringify({ ...settings, dataDir: lab.dataDir, daemon: { schedule: "0 0 1 1 *" } }),
    );
    await this.swarmopt("init");
    fleet.start(1, "daemon");
    this.agents = this.workers.map((n) => fleet.start(n, "agent"));
    const program = [SERVING_IMAGE, "node", "/app/bench/lab-serving/client.js"];
    this.client = lab.spawnOn(1, "docker", ["run", "-i", "--log-driver=none", `--network=${NETWORK}`, ...program]);
    createInterface({ input: this.client.stdout }).on("line", (line) => {
      const answer = JSON.parse(line);
      if (answer.quiet) this.isQuiet = true;
      else this.answers.push(answer);
    });
  }

  /** `work` is milliseconds of computing a request. `checkSeconds` of 0 means no health check. */
  deploy({ name, replicas, on, work = 0, startSeconds = 0, checkSeconds, flags = [] }) {
    const command = ["node", "/app/bench/lab-serving/server.js", Math.round(work * this.speed), startSeconds];
    const usual = [
      `--network=${NETWORK}`,
      "--endpoint-mode=dnsrr",
      "--constraint=node.role==worker",
      "--update-order=start-first",
      "--stop-grace-period=10s",
      ...(checkSeconds > 0 ? healthCheck(checkSeconds) : []),
    ];
    return deploy(this.lab, name, { replicas, on, flags, image: SERVING_IMAGE, workload: { flags: usual, command } });
  }

  /** Deploys a service with one replica on each of `nodes`, which may repeat, and leaves it tied to none of them. */
  async deployExactly({ flags = [], ...service }, nodes) {
    const { name } = service;
    const fence = (n) => `node.hostname!=node${n}`;
    const update = (opened, ...more) => {
      const removals = opened.map((n) => `--constraint-rm=${fence(n)}`);
      return this.lab.docker(1, "service", "update", "--detach", "--no-resolve-image", ...removals, ...more, name);
    };
    const fences = this.workers.map((n) => `--constraint=${fence(n)}`);
    await this.deploy({ ...service, replicas: 0, flags: [...flags, ...fences] });
    // Swarm fills the emptiest node first, so the nodes are opened one by one, starting with the one that gets most.
    const countOn = (n) => nodes.filter((each) => each === n).length;
    let replicas = 0;
    for (const n of [...new Set(nodes)].toSorted((a, b) => countOn(b) - countOn(a))) {
      const wanted = (replicas += countOn(n));
      await update([n], `--replicas=${wanted}`);
      const placed = async () => (await this.lab.tasks(name)).filter((task) => task.NodeID).length === wanted;
      await waitFor(`${name} to be placed`, placed);
    }
    await waitFor(`${name} to run`, async () => (await this.lab.runningTasks(name)).length === nodes.length);
    await update(this.workers);
    const found = (await this.lab.runningTasks(name)).map((task) => this.lab.nodeNumber(task.NodeID));
    if (nodes.some((n) => found.filter((each) => each === n).length !== countOn(n)))
      throw new Error(`${name} runs on nodes ${found.join()}, not ${nodes.join()}`);
  }

  offer(targets) {
    this.isQuiet = false;
    this.client.stdin.write(`${JSON.stringify(targets)}\n`);
  }

  /** Offers `targets` until each has answered its last twenty requests. */
  async warm(targets) {
    const since = Date.now();
    this.offer(targets);
    const isWarm = ({ name }) => {
      const last = this.answers.filter((answer) => answer.name === name && answer.due > since).slice(-20);
      return last.length === 20 && last.every(({ ok }) => ok);
    };
    await waitFor("every service to answer", () => targets.every(isWarm), { intervalMs: 500 });
  }

  /** Runs a command of swarmopt's on the manager, and gives all that it printed. */
  async swarmopt(...args) {
    const { code, stdout, stderr } = await this.fleet.run(1, ...args);
    if (code !== 0) throw new Error(`swarmopt ${args.join(" ")}: ${stdout}${stderr}`);
    return stdout + stderr;
  }

  taskIds = async () =>
    (await this.lab.api(1, "GET", "/tasks")).filter((task) => task.ServiceID).map((task) => task.ID);

  /** Gives when `work` ran, and how many tasks Swarm made meanwhile. */
  async during(work) {
    const [before, from] = [await this.taskIds(), Date.now()];
    const result = await work();
    const to = Date.now();
    return { from, to, result, restarts: (await this.taskIds()).filter((id) => !before.includes(id)).length };
  }

  /** The slowest answers come last, and must not be left out of any tally. */
  async hush() {
    this.offer([]);
    await waitFor("the last answer", () => this.isQuiet);
  }

  /** The answers to the requests that were due in one or more stretches of time. */
  answersIn(stretches, name) {
    const isDue = ({ due }) => [stretches].flat().some(({ from, to }) => due >= from && due < to);
    return this.answers.filter((each) => isDue(each) && each.name === (name ?? each.name));
  }

  /** A failed request counts for the time that it took to fail. */
  tally(stretches, name) {
    const answers = this.answersIn(stretches, name);
    const times = answers.map(({ milliseconds }) => milliseconds);
    return { requests: answers.length, failed: answers.filter(({ ok }) => !ok).length, p95: percentile(times, 95) };
  }
}
