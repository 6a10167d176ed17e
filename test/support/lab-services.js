import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { IMAGE, waitFor } from "./lab.js";

/** Services to move, and checks on them that share no code with the mover. */

// Every node sees the same /shared. A replica logs its life there, and reads its fate there when it starts.
const REPLICA = `
  [ -e /shared/crash ] && exit 3
  trap 'sleep $LINGER; echo "down $SLOT" >>/shared/log; exit 0' TERM
  echo "up $SLOT" >>/shared/log
  sick=$(ls /shared/sick)
  (while [ -n "$sick" -a -e /shared/sick ]; do sleep 0.2; done; echo ok >/tmp/index.html; httpd -h /tmp) &
  sleep 1d & wait`;

export const idsOf = (tasks) => tasks.map((task) => task.ID).toSorted();

class LabService {
  constructor(lab, name) {
    Object.assign(this, { lab, name, shared: `${lab.directory}/shared/${name}` });
  }

  inspect = () => this.lab.api(1, "GET", `/services/${this.name}`);
  running = () => this.lab.runningTasks(this.name);
  wanted = async () =>
    (await this.lab.tasks(this.name)).filter((task) => ["running", "ready"].includes(task.DesiredState));
  update = (...flags) => this.lab.docker(1, "service", "update", "--detach", "--no-resolve-image", ...flags, this.name);
  remove = () => this.lab.docker(1, "service", "rm", this.name);
  log = () => readFileSync(`${this.shared}/log`, "utf8").trim().split("\n");

  /** Replicas that start from now on stay unhealthy (`sick`) or exit (`crash`), until `cure`. */
  doom = (fate) => writeFileSync(`${this.shared}/${fate}`, "");
  cure = () => ["sick", "crash"].forEach((fate) => rmSync(`${this.shared}/${fate}`, { force: true }));

  /** Running replicas by node number. */
  async counts() {
    const tasks = await this.running();
    const on = (n) => tasks.filter((task) => task.NodeID === this.lab.nodeId(n)).length;
    return Object.fromEntries(this.lab.numbers.map((n) => [n, on(n)]));
  }

  /** Every pair of node numbers between which Swarm can be steered. */
  async routes() {
    const counts = await this.counts();
    const total = Object.values(counts).reduce((a, b) => a + b);
    const { numbers } = this.lab;
    return numbers
      .flatMap((from) => numbers.map((to) => ({ from, to, hosted: counts[to] > 0 })))
      .filter(({ from, to }) => from !== to && counts[from] > 0 && 2 * counts[to] < total);
  }

  /** Waits until it has exactly its replicas, all running, and no update is under way. */
  whole() {
    return waitFor(`${this.name} to be whole`, async () => {
      const [{ Spec, UpdateStatus }, wanted] = await Promise.all([this.inspect(), this.wanted()]);
      const running = wanted.every((task) => task.Status.State === "running");
      return running && wanted.length === Spec.Mode.Replicated.Replicas && UpdateStatus?.State !== "updating" && wanted;
    });
  }

  /** Waits for a replacement to be starting, and gives it. */
  starting() {
    return waitFor("a replacement", async () => (await this.wanted()).find((task) => task.Status.State === "starting"));
  }

  /** Gives what `work` gives, and the fewest replicas that ran meanwhile. */
  async watching(work) {
    const seen = { fewest: Infinity, over: false };
    const watch = (async () => {
      for (; !seen.over; await sleep(50)) seen.fewest = Math.min(seen.fewest, (await this.running()).length);
    })();
    try {
      return { result: await work(), fewest: seen.fewest };
    } finally {
      seen.over = true;
      await watch;
    }
  }

  request({ from, to, method = "overlap", timeoutMs = 60_000, ...rest }) {
    return { serviceId: this.id, from: this.lab.nodeId(from), to: this.lab.nodeId(to), method, timeoutMs, ...rest };
  }
}

/** Creates a web server with a health check. With `on`, every replica starts on those nodes, and is then free to go. */
export async function createService(lab, name, { replicas, on, flags = [], image = IMAGE, linger = 0 }) {
  const service = new LabService(lab, name);
  mkdirSync(service.shared, { recursive: true });
  const barred = on ? lab.numbers.filter((n) => !on.includes(n)).map((n) => `node.hostname!=node${n}`) : [];
  const options = {
    name,
    replicas,
    mount: `type=bind,source=${service.shared},target=/shared`,
    "health-cmd": "wget -q -O /dev/null http://127.0.0.1/",
    "health-interval": "1s",
    "health-timeout": "10s",
    "health-start-period": "1h",
    "update-monitor": "100ms",
  };
  const all = [
    ...Object.entries(options).map(([flag, value]) => `--${flag}=${value}`),
    ...barred.map((constraint) => `--constraint=${constraint}`),
    "--env=SLOT={{.Task.Slot}}",
    `--env=LINGER=${linger}`,
    ...flags,
  ];
  service.id = await lab.docker(1, "service", "create", "-d", "--no-resolve-image", ...all, image, "sh", "-c", REPLICA);
  await service.whole();
  if (on) await service.update(...barred.map((constraint) => `--constraint-rm=${constraint}`));
  return service;
}

/** No service or node bears a constraint, label or pause of swarmopt's, and no move is journalled. */
export async function expectNoTrace(lab, n = 1) {
  for (const { Spec } of await lab.api(n, "GET", "/nodes"))
    expect({ labels: Spec.Labels, availability: Spec.Availability }).toEqual({ labels: {}, availability: "active" });
  for (const { Spec, PreviousSpec } of await lab.api(n, "GET", "/services"))
    expect(JSON.stringify([Spec, PreviousSpec]).replaceAll(lab.directory, "")).not.toMatch(/swarmopt|node\.id/);
  expect(JSON.stringify((await lab.api(n, "GET", "/configs/swarmopt-lease")).Spec.Labels)).not.toMatch(
    /journal|holder/,
  );
}
