// The lab for the benchmark: the daemon and the load on node1; the shop, the hogs and an agent on node2.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { mean, percentile, sum } from "../../dist/base/collections.js";
import { Fleet } from "../../test/support/fleet.js";
import { isUnified, kernelLimits, readGroupFile } from "../../test/support/lab-limits.js";
import { IMAGE, startLab, waitFor } from "../../test/support/lab.js";
import { nodeLibraries } from "../../test/support/node-libraries.js";
import { roundsPerMillisecond } from "./spin.js";

/** Milliseconds of computing a request. */
export const SHOP = {
  web: { port: 8000, work: 2, calls: [8001, 8002] },
  catalog: { port: 8001, work: 4, calls: [] },
  orders: { port: 8002, work: 3, calls: [], writes: true },
};
export const HOGS = {
  burner: { replicas: 4, script: "while :; do :; done" },
  writer: {
    replicas: 1,
    script: "while :; do dd if=/dev/zero of=/tmp/big bs=4M count=16 oflag=direct conv=notrunc 2>/dev/null; done",
  },
};

const SETTINGS = {
  agent: { interval: "1s" },
  limits: { mode: "enforce", interval: "3s" },
  daemon: { schedule: "0 0 1 1 *" },
};

/** The host's node and its libraries, which saves building an image. */
function nodeMounts() {
  const files = [...nodeLibraries(), [process.execPath, "/node"]];
  const code = [
    [import.meta.dirname, "/app/code"],
    [join(import.meta.dirname, "../../package.json"), "/app/package.json"],
  ];
  return [...files, ...code].map(([Source, Target]) => ({ Type: "bind", Source, Target, ReadOnly: true }));
}

/** The whole machine's CPU time that was not idle, stolen time included. */
function busySeconds() {
  const [user, nice, system, , , irq, softirq, steal] = readFileSync("/proc/stat", "utf8").match(/\b\d+/g).map(Number);
  return sum([user, nice, system, irq, softirq, steal]) / 100;
}

export class Stage {
  answers = [];

  static async open() {
    const stage = new Stage();
    stage.lab = await startLab({ nodes: 2, name: "swarmopt-bench" });
    stage.fleet = new Fleet(stage.lab);
    return stage;
  }

  async start() {
    const { lab, fleet } = this;
    // node1 stands for another machine, so the hogs must not slow the load generator.
    const [file, most] = isUnified(lab) ? ["cpu.weight", "10000"] : ["cpu.shares", "102400"];
    writeFileSync(join(lab.cgroup(1, "cpu"), file), most);
    await fleet.configure(SETTINGS);
    const token = readFileSync(join(fleet.folder, "secrets/spans.token"), "utf8").trim();
    const [speed, Mounts] = [roundsPerMillisecond(), nodeMounts()];
    const collector = `http://${lab.address(1)}:7948/api/v2/spans`;
    for (const [name, { work, ...service }] of Object.entries(SHOP)) {
      const role = JSON.stringify({ name, ...service, rounds: Math.round(work * speed), collector, token });
      await this.create(name, 1, { Command: ["/node", "/app/code/service.js", role], Mounts });
    }
    for (const [name, { script }] of Object.entries(HOGS))
      await this.create(name, 0, { Command: ["sh", "-c", script] });
    this.daemon = fleet.start(1, "daemon");
    fleet.start(2, "agent");

    const program = [join(import.meta.dirname, "load.js"), lab.address(2), String(SHOP.web.port)];
    this.generator = lab.spawnOn(1, process.execPath, program);
    createInterface({ input: this.generator.stdout }).on("line", (line) => this.answers.push(JSON.parse(line)));
    this.offer({ perSecond: 10, bytes: 0 });
    await waitFor("the shop", () => this.answers.at(-1)?.[2]);
  }

  create(Name, Replicas, container) {
    const TaskTemplate = {
      ContainerSpec: { Image: IMAGE, StopGracePeriod: 0, ...container },
      Placement: { Constraints: ["node.hostname==node2"] },
      Networks: [{ Target: "host" }],
    };
    return this.lab.api(1, "POST", "/services/create", { Name, TaskTemplate, Mode: { Replicated: { Replicas } } });
  }

  async update(name, change) {
    const { Version, Spec } = await this.lab.api(1, "GET", `/services/${name}`);
    await this.lab.api(1, "POST", `/services/${name}/update?version=${Version.Index}`, { ...Spec, ...change });
  }

  async startHog(name) {
    const { replicas } = HOGS[name];
    await this.update(name, { Mode: { Replicated: { Replicas: replicas } } });
    await waitFor(name, async () => (await this.containers())[name]?.length === replicas);
  }

  /** Replaces the labels of the shop's services and of the hogs. */
  async label(shop, hogs = shop) {
    for (const name of Object.keys(SHOP)) await this.update(name, { Labels: shop });
    for (const name of Object.keys(HOGS)) await this.update(name, { Labels: hogs });
  }

  offer(load) {
    this.generator.stdin.write(`${JSON.stringify(load)}\n`);
  }

  async containers() {
    const byService = {};
    for (const { Id, Labels } of await this.lab.api(2, "GET", "/containers/json"))
      (byService[Labels["com.docker.swarm.service.name"]] ??= []).push(Id);
    return byService;
  }

  /** What the kernel holds for one task of each service. */
  async limits() {
    const entries = Object.entries(await this.containers());
    return Object.fromEntries(entries.map(([service, [id]]) => [service, kernelLimits(this.lab, 2, id)]));
  }

  counters(ids) {
    const read = (id, controller, name) => readGroupFile(this.lab, 2, id, controller, name);
    const cpuSeconds = (id) =>
      isUnified(this.lab)
        ? Number(/usage_usec (\d+)/.exec(read(id, "cpu", "cpu.stat"))[1]) / 1e6
        : Number(read(id, "cpuacct", "cpuacct.usage")) / 1e9;
    // A container's first process counts what its finished children wrote too.
    const written = (id) => {
      const first = Math.min(...read(id, "cpuacct", "cgroup.procs").split("\n").map(Number));
      return Number(/^write_bytes: (\d+)/m.exec(readFileSync(`/proc/${first}/io`, "utf8"))[1]);
    };
    return { cpu: sum(ids.map(cpuSeconds)), written: sum(ids.map(written)) };
  }

  /** Offers `load` for `seconds`. Returns the response times, and each service's cores and bytes a second. */
  async measure(load, seconds) {
    const containers = Object.entries(await this.containers());
    const before = containers.map(([, ids]) => this.counters(ids));
    const [from, busyBefore] = [Date.now(), busySeconds()];
    this.offer(load);
    await sleep(seconds * 1000);
    const to = Date.now();
    const use = containers.map(([service, ids], index) => {
      const rate = (counter) => ((this.counters(ids)[counter] - before[index][counter]) * 1000) / (to - from);
      return [service, { cpu: rate("cpu"), written: rate("written") }];
    });
    const elsewhere = ((busySeconds() - busyBefore) * 1000) / (to - from) - sum(use.map(([, { cpu }]) => cpu));
    // The slowest answers come last, and must not be left out.
    await waitFor("the last answers", () => this.answers.at(-1)[0] > to + 200);
    const answers = this.answers.filter(([due]) => due >= from && due < to);
    if (answers.some(([, , ok]) => !ok)) throw new Error("Some requests failed");
    const times = answers.map(([, milliseconds]) => milliseconds);
    return {
      ...summary(times),
      elsewhere,
      perSecond: (times.length * 1000) / (to - from),
      use: Object.fromEntries(use),
    };
  }

  async close() {
    this.generator?.stop("SIGKILL");
    await this.fleet.stop();
    await this.lab.down();
  }
}

export function summary(times) {
  return { times, mean: mean(times), p95: percentile(times, 95) };
}
