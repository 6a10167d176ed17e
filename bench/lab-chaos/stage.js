import { mkdirSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { CLI, finished } from "../../test/support/lab.js";
import { markIn } from "./check/history.js";
import { Recorder } from "./recorder.js";
import { startTap } from "./tap.js";

export const MANAGERS = [1, 2, 3];
export const WORKERS = [4, 5];

/** Every brake is off, so that the daemons move whenever they safely can. */
const SETTINGS = {
  agent: { interval: "1500ms", flows: false },
  load: { window: "20s", minHistory: "0", staleAfter: "10m" },
  move: { settle: "0", timeout: "15s" },
  plan: { planner: "aco", iterations: 2, minGain: 0, maxMoves: 6 },
  policy: {
    trigger: "always",
    minPlanGain: 0,
    maxMovesPerHour: 10_000,
    cooldown: "0",
    serviceCooldown: "0",
    deployCooldown: "0",
  },
  // Its checker allows no write to a pinned service. lab-data-faults covers kept data.
  data: { keep: "never" },
  safety: { maxFailures: 500, troubleWindow: "0" },
};

/** The daemons want different things, so each undoes the others' work. */
const GOALS = { 1: "balance", 2: "pack", 3: "balance" };

const isTrial = (spec) => spec !== undefined && markIn(spec)?.tag.endsWith("-trial");

/** A trial and the write that ends it touch no task, so a fault that waits for a later step must not be spent on them. */
function stepOf({ kind, body }, writes) {
  if (kind !== "services") return "swarmopt.paused-for-move" in body.Labels ? "pause" : "release";
  if (markIn(body)) return isTrial(body) ? "trial" : "steer";
  const own = writes.filter((write) => write.kind === kind && write.status === 200 && write.body.Name === body.Name);
  return isTrial(own.at(-2)?.body) ? "trial" : "restore";
}

/** A lab with swarmopt on it, and the record of all that happens there. */
export class Stage {
  /** Nodes that are off or cut off. */
  faulty = new Set();
  /** Managers that a person stays away from, since their own command would repair a move before any standby could. */
  deserted = new Set();
  daemons = {};
  actors = [];
  ambushes = new Set();

  /** `cli` is the build to run. A stage that shares its lab with others needs a `name` of its own. */
  constructor(lab, seed, { cli = CLI, name = "chaos" } = {}) {
    const lists = ["tasks", "services", "nodes", "configs", "writes", "changes", "faults", "actors"];
    Object.assign(this, { lab, cli });
    this.record = { seed, nodeIds: lab.ids, ...Object.fromEntries(lists.map((name) => [name, []])) };
    this.recorder = new Recorder(this.record, () => lab.socket(this.manager()));
    this.folder = `${lab.directory}/${name}`;
    this.config = `${this.folder}/config.yaml`;
    mkdirSync(this.folder);
    writeFileSync(this.config, JSON.stringify(SETTINGS));
  }

  async makeSecrets() {
    const { code, stderr } = await this.command(1, "init");
    if (code !== 0) throw new Error(stderr);
  }

  managers = () => MANAGERS.filter((n) => !this.faulty.has(n));
  leader = () => this.lab.nodeNumber(this.recorder.latest.nodes?.find((node) => node.leader)?.id);
  manager = () => this.managers().find((n) => n === this.leader()) ?? this.managers()[0];

  /** Starts the real command on node `n`, with that node's database and a tap of its own. */
  async launch(n, args, variables = []) {
    const entry = { id: `${args[0]}-${n}-${this.actors.length}`, node: n, args, at: Date.now() };
    const actor = { id: entry.id, node: n, entry };
    this.actors.push(actor);
    this.record.actors.push(entry);
    const tap = `${this.folder}/${entry.id}.sock`;
    const tapped = args[0] !== "agent";
    const close = tapped && (await startTap(this.lab.socket(n), tap, (write) => this.onWrite(actor, write)));
    const env = [
      ...variables,
      `SWARMOPT_DATA_DIR=${this.folder}/data${n}`,
      ...(tapped ? [`DOCKER_HOST=unix://${tap}`] : []),
    ];
    const child = this.lab.spawnOn(n, "env", [...env, process.execPath, this.cli, ...args, "--config", this.config]);
    actor.stop = (signal) => child.stop(signal);
    entry.stderr = "";
    child.stderr.on("data", (text) => (entry.stderr += text));
    actor.ended = finished(child).then(({ code, stdout, stderr }) => {
      if (close) close();
      return Object.assign(entry, { end: Date.now(), code, stdout, stderr });
    });
    return actor;
  }

  hasCommandOn = (n) =>
    this.record.actors.some(({ node, args, end }) => node === n && !end && !["agent", "daemon"].includes(args[0]));

  command = async (n, ...args) => (await this.launch(n, args)).ended;

  async startDaemon(n) {
    const schedule = `SWARMOPT_DAEMON_SCHEDULE=${n - 1}-59/3 * * * * *`;
    this.daemons[n] = await this.launch(
      n,
      ["daemon"],
      ["SWARMOPT_DAEMON_MODE=apply", schedule, `SWARMOPT_PLAN_GOAL=${GOALS[n]}`],
    );
  }

  async boot(n) {
    await this.launch(n, ["agent"]);
    if (MANAGERS.includes(n)) await this.startDaemon(n);
  }

  async onWrite(actor, write) {
    // The history grows with every move, and the checker does not take swarmopt's word for anything.
    const body = write.body.Name === "swarmopt-history" ? { Name: write.body.Name } : write.body;
    this.record.writes.push({ ...write, body, actor: actor.id });
    if (write.kind === "configs" || write.status !== 200) return;
    const moment = { actor, step: stepOf(write, this.record.writes), id: write.id, name: body.Name };
    for (const ambush of this.ambushes) await ambush(moment);
  }

  /**
   * Runs `strike` just after the next write that `suits`, while its author still waits for the answer.
   * Without such a write in `patience` ms, it runs with no moment.
   */
  ambush(suits, patience, strike) {
    return new Promise((resolve) => {
      const spring = (moment) => {
        this.ambushes.delete(lurk);
        clearTimeout(timer);
        const struck = strike(moment);
        resolve(struck);
        return Promise.race([struck.catch(() => {}), sleep(1000)]);
      };
      const lurk = (moment) => suits(moment) && spring(moment);
      const timer = setTimeout(spring, patience);
      this.ambushes.add(lurk);
    });
  }

  /** Runs `work` just after the next write of this `step`, whose author gets no answer until it is done. */
  intercept(step, work) {
    const lurk = (moment) => moment.step === step && this.ambushes.delete(lurk) && work(moment);
    this.ambushes.add(lurk);
  }

  /** Notes a fault for as long as `work` runs. */
  async fault(facts, work) {
    const entry = { ...facts, at: Date.now() };
    this.record.faults.push(entry);
    try {
      await work(entry);
    } finally {
      entry.end = Date.now();
    }
  }

  async stop() {
    for (const actor of this.actors) actor.stop?.("SIGKILL");
    await Promise.all(this.actors.map((actor) => actor.ended));
  }
}
