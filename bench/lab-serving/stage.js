// A lab that serves requests: the manager holds the client and no replica, and the other nodes hold the services.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { percentile } from "../../dist/base/collections.js";
import { Fleet } from "../../test/support/fleet.js";
import { startLab, waitFor } from "../../test/support/lab.js";
import { deploy, runningTasks } from "../../test/support/workloads.js";
import { roundsPerMillisecond } from "../lab-limits/spin.js";
import { importImage, SERVING_IMAGE } from "./image.js";

export const NETWORK = "front";
const CLIENT_PATIENCE = 10_000;

const healthCheck = (seconds) => [
  "--health-cmd=wget -q -O /dev/null http://127.0.0.1/health",
  `--health-interval=${seconds}s`,
  "--health-start-period=1m",
];

export class Stage {
  answers = [];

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
    await fleet.configure({ ...settings, daemon: { schedule: "0 0 1 1 *" } });
    fleet.start(1, "daemon");
    for (const n of this.workers) fleet.start(n, "agent");
    const program = [SERVING_IMAGE, "node", "/app/bench/lab-serving/client.js"];
    this.client = lab.spawnOn(1, "docker", ["run", "-i", "--log-driver=none", `--network=${NETWORK}`, ...program]);
    createInterface({ input: this.client.stdout }).on("line", (line) => this.answers.push(JSON.parse(line)));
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

  offer(targets) {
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

  taskIds = async () => (await runningTasks(this.lab)).filter((task) => task.ServiceID).map((task) => task.ID);

  /** Gives when `work` ran, and how many tasks it replaced. */
  async during(work) {
    const [before, from] = [await this.taskIds(), Date.now()];
    const result = await work();
    const to = Date.now();
    return { from, to, result, restarts: (await this.taskIds()).filter((id) => !before.includes(id)).length };
  }

  /** The slowest answers come last, and must not be left out of any tally. */
  async hush() {
    this.offer([]);
    await sleep(CLIENT_PATIENCE + 500);
  }

  /** Of the requests that were due in a stretch of time. A failed one counts for the time that it took to fail. */
  tally({ from, to }, name) {
    const answers = this.answers.filter(
      (each) => each.due >= from && each.due < to && each.name === (name ?? each.name),
    );
    const times = answers.map(({ milliseconds }) => milliseconds);
    return { requests: answers.length, failed: answers.filter(({ ok }) => !ok).length, p95: percentile(times, 95) };
  }
}
