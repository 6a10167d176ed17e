// Three managers and two workers that serve requests and take writes, watched by no code of the product.
import { mkdirSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Fleet } from "../../test/support/fleet.js";
import { startLab, waitFor } from "../../test/support/lab.js";
import { PowerSwitch } from "../../test/support/power-switch.js";
import { deploy } from "../../test/support/workloads.js";
import { importImage, SERVING_IMAGE } from "../lab-serving/image.js";

const NETWORK = "front";
const MANAGERS = [1, 2, 3];
/** Two nodes have a client, so that requests go on while either is off. */
const CLIENT_NODES = [1, 4];

/** Each takes half a second to start. */
export const SERVERS = [
  { name: "web", replicas: 2, on: [1, 2] },
  { name: "api", replicas: 2, on: [3, 4] },
  { name: "admin", replicas: 1, on: [5] },
];
export const WRITERS = [
  { name: "db", on: [4], flags: [] },
  { name: "pinned", flags: ["--constraint=node.hostname==node5"] },
];
const TARGETS = SERVERS.map(({ name }) => ({ name, host: name, perSecond: 10 }));

/** A write is acknowledged, in a folder of the host, only once it is in the volume. */
const WRITER = `
  trap 'exit 0' TERM
  i=0
  while :; do
    i=$((i + 1)); write="$(date +%s) $HOSTNAME $i"
    echo "$write" >>/data/log && sync /data/log && echo "$write" >>/acks/log
    sleep 0.2
  done`;

export class Site {
  answers = [];
  clients = new Map();
  off = new Set();
  /** `{ at, isLed, managers }`, which counts the managers that are on and, while a leader can say, reachable. */
  samples = [];
  isOver = false;

  static async with(work) {
    const site = new Site();
    site.lab = await startLab({ nodes: 5, managers: 3, name: "swarmopt-bench" });
    site.fleet = new Fleet(site.lab);
    site.power = new PowerSwitch(site.lab, { delayMs: 1000, offMs: 1000, onChange: (n, to) => site.onPower(n, to) });
    try {
      await site.start();
      return await work(site);
    } finally {
      site.isOver = true;
      await Promise.allSettled([site.power.stop(), site.watching]);
      for (const { child } of site.clients.values()) child.stop("SIGKILL");
      await site.fleet.stop();
      await site.lab.down();
    }
  }

  async start() {
    const { lab } = this;
    await Promise.all([importImage(lab), this.fleet.configure({})]);
    await lab.docker(1, "network", "create", "--driver=overlay", "--attachable", NETWORK);
    const flags = [
      `--network=${NETWORK}`,
      "--endpoint-mode=dnsrr",
      "--update-order=start-first",
      "--update-monitor=100ms",
      "--stop-grace-period=10s",
      "--health-cmd=wget -q -O /dev/null http://127.0.0.1/health",
      "--health-interval=500ms",
      "--health-start-period=1m",
    ];
    const workload = { flags, command: ["node", "/app/bench/lab-serving/server.js", 0, 0.5] };
    await Promise.all([
      ...SERVERS.map(({ name, ...rest }) => deploy(lab, name, { ...rest, workload, image: SERVING_IMAGE })),
      ...WRITERS.map(({ name, ...rest }) => deploy(lab, name, { ...rest, workload: this.writer(name) })),
    ]);
    this.watching = Promise.all([this.watchQuorum(), this.keepClients()]);
    // Placing a service ends with an update, during which it could be neither moved nor tied.
    const isSettled = ({ UpdateStatus }) => UpdateStatus?.State !== "updating";
    const placed = [...SERVERS, ...WRITERS].filter(({ on }) => on);
    for (const { name } of placed)
      await waitFor(`${name} to settle`, async () => isSettled(await this.ask(`/services/${name}`)));
    for (const { name } of WRITERS)
      if ((await lab.tasks(name)).length > 1) throw new Error(`${name} was restarted before the run began`);
  }

  writer(name) {
    const acks = `${this.lab.directory}/acks/${name}`;
    mkdirSync(acks, { recursive: true });
    // In the order in which Docker's client sorts them, or placing the service would restart it on another node.
    const mounts = [`--mount=type=bind,source=${acks},target=/acks`, `--mount=source=${name},target=/data`];
    return {
      flags: [...mounts, "--label=swarmopt.ignore-mounts=/acks", "--update-monitor=100ms"],
      command: ["sh", "-c", WRITER],
    };
  }

  /** The first answer of the managers that are on. */
  ask(path) {
    return Promise.any(MANAGERS.filter((n) => !this.off.has(n)).map((n) => this.lab.api(n, "GET", path)));
  }

  async leader() {
    return this.lab.nodeNumber((await this.ask("/nodes")).find(({ ManagerStatus }) => ManagerStatus?.Leader).ID);
  }

  async onPower(n, to) {
    if (to === "on") return this.off.delete(n);
    this.off.add(n);
    // A client's own death is no fault of the service.
    if (this.clients.has(n)) await this.hushClient(n);
    this.clients.delete(n);
  }

  async watchQuorum() {
    for (; !this.isOver; await sleep(500)) {
      const nodes = await Promise.race([this.ask("/nodes").catch(() => {}), sleep(2000)]);
      const isThere = ({ ID, ManagerStatus }) =>
        ManagerStatus?.Reachability === "reachable" && !this.off.has(this.lab.nodeNumber(ID));
      const managers = (nodes?.filter(isThere) ?? MANAGERS.filter((n) => !this.off.has(n))).length;
      this.samples.push({ at: Date.now(), isLed: nodes !== undefined, managers });
    }
  }

  quorumSince(from) {
    const samples = this.samples.filter(({ at }) => at >= from);
    const answered = samples.filter(({ isLed }) => isLed);
    return {
      fewest: Math.min(...samples.map(({ managers }) => managers)),
      longestSilence: Math.max(...answered.slice(1).map(({ at }, index) => at - answered[index].at)),
    };
  }

  /** A container can join the network only on an active node, and a node that was rebooted has been drained first. */
  async keepClients() {
    for (; !this.isOver; await sleep(500))
      for (const n of CLIENT_NODES.filter((each) => !this.clients.has(each) && !this.off.has(each))) {
        const node = await this.ask(`/nodes/node${n}`).catch(() => {});
        if (node?.Spec.Availability === "active" && node.Status.State === "ready") this.startClient(n);
      }
  }

  /** Its answers count from when it has first reached every service. */
  startClient(n) {
    const program = [SERVING_IMAGE, "node", "/app/bench/lab-serving/client.js"];
    const child = this.lab.spawnOn(n, "docker", ["run", "-i", "--log-driver=none", `--network=${NETWORK}`, ...program]);
    const client = { child, reached: new Set(), countsFrom: Infinity };
    child.stdin.on("error", () => {});
    child.on("close", () => this.clients.get(n) === client && this.clients.delete(n));
    createInterface({ input: child.stdout }).on("line", (line) => {
      const answer = JSON.parse(line);
      if (answer.quiet) client.isQuiet = true;
      else if (answer.due >= client.countsFrom) this.answers.push({ ...answer, n });
      else if (answer.ok && client.reached.add(answer.name).size === TARGETS.length)
        client.countsFrom = Math.min(client.countsFrom, Date.now());
    });
    this.clients.set(n, client);
    this.offer(client, TARGETS);
  }

  offer(client, targets) {
    client.isQuiet = false;
    client.child.stdin.write(`${JSON.stringify(targets)}\n`);
  }

  async everyClientAnswers() {
    for (const client of this.clients.values()) if (client.isQuiet) this.offer(client, TARGETS);
    await waitFor("both clients", () => CLIENT_NODES.every((n) => this.clients.get(n)?.countsFrom < Date.now()));
  }

  async hushClient(n) {
    const client = this.clients.get(n);
    this.offer(client, []);
    await waitFor("the last answer", () => client.isQuiet || !this.clients.has(n));
  }

  /** The slowest answers come last, and must not be left out of any tally. */
  hush() {
    return Promise.all([...this.clients.keys()].map((n) => this.hushClient(n)));
  }

  async running(name) {
    const filters = encodeURIComponent(JSON.stringify(name ? { service: [name] } : {}));
    return (await this.ask(`/tasks?filters=${filters}`)).filter(
      ({ ServiceID, Status, DesiredState }) => ServiceID && Status.State === "running" && DesiredState === "running",
    );
  }

  async whole({ but } = {}) {
    for (const { name, replicas = 1 } of [...SERVERS, ...WRITERS].filter((service) => service.name !== but))
      await waitFor(`${name} to be whole`, async () => (await this.running(name)).length === replicas);
  }

  async taskCounts() {
    const tasks = await this.running();
    return this.lab.numbers.map((n) => tasks.filter(({ NodeID }) => NodeID === this.lab.nodeId(n)).length);
  }

  /** Every write acknowledged so far must be in the volume on which the service runs now. The gap is in seconds. */
  async writesOf(name, from) {
    const acknowledged = readFileSync(`${this.lab.directory}/acks/${name}/log`, "utf8").trim().split("\n");
    const [{ NodeID, Status }] = await this.running(name);
    const container = Status.ContainerStatus.ContainerID;
    const kept = new Set(
      (await this.lab.docker(this.lab.nodeNumber(NodeID), "exec", container, "cat", "/data/log")).split("\n"),
    );
    const times = acknowledged.map((write) => Number.parseInt(write)).filter((time) => time >= from / 1000);
    return {
      acknowledged: acknowledged.length,
      lost: acknowledged.filter((write) => !kept.has(write)).length,
      longestGap: Math.max(...times.slice(1).map((time, index) => time - times[index])),
    };
  }
}
