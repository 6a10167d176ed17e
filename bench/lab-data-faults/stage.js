import { execFileSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { leftovers, swarmoptOn, volumeState, WriterStack } from "../../test/support/lab-data.js";
import { finished, startLab, waitFor } from "../../test/support/lab.js";
import { importNodeImage } from "../../test/support/node-image.js";
import { judgeRest, judgeStory } from "./check.js";

/** Three managers, of which the third takes tasks, and two workers between which the data moves. */

export const MANAGERS = [1, 2, 3];
const WORKERS = [4, 5];
const OPEN = [3, ...WORKERS];

// It checks its files when it starts, and goes on writing for a while after the signal to stop, as a database does.
const WRITER = `
  cd /data; id=$(cat /proc/sys/kernel/random/uuid | cut -c1-8)
  n=$(tail -n 1 log 2>/dev/null); n=\${n:-0}
  md5sum -sc sums && [ "$(wc -l <log)" = $n ] && whole=whole
  echo "start $id $NODE $n $whole" >>/outside/$NAME
  [ -e sums ] || { for i in 1 2 3 4 5 6 7 8; do head -c 300000 /dev/urandom >file$i; done; touch log; md5sum file* >sums; }
  left=-1; trap 'left=$LINGER' TERM
  while [ $left != 0 ]; do
    if echo $((n + 1)) >>log; then n=$((n + 1)); echo "wrote $id $n" >>/outside/$NAME
    else truncate -s $(seq $n | wc -c) log; fi
    [ $left = -1 ] || left=$((left - 1)); sleep 0.05
  done`;

export class Stage {
  static async start() {
    const lab = await startLab({ nodes: 5, managers: 3, name: "swarmopt-faults", disk: "1g" });
    try {
      // So that Swarm gives a node up within the shorter outages too.
      await lab.docker(1, "swarm", "update", "--dispatcher-heartbeat=1s");
      for (const n of [1, 2])
        await waitFor("a drain", () => lab.docker(1, "node", "update", "--availability=drain", `node${n}`));
      await importNodeImage(lab, OPEN);
      return await new Stage(lab).settle();
    } catch (error) {
      await lab.down();
      throw error;
    }
  }

  constructor(lab) {
    this.lab = lab;
  }

  async settle() {
    const isWell = ({ Status, ManagerStatus }) =>
      Status.State === "ready" && ManagerStatus?.Reachability !== "unreachable";
    const unwell = async () => (await this.lab.api(1, "GET", "/nodes")).filter((node) => !isWell(node));
    const allWell = () => waitFor("every node", async () => (await unwell()).length === 0);
    await allWell().catch(async () => {
      // An engine now and then fails to rejoin. An operator would restart it.
      for (const { ID, Status, ManagerStatus } of await unwell()) {
        const n = this.lab.nodeNumber(ID);
        console.error(`Restarting node${n}, which has not come back:`, Status, ManagerStatus);
        await this.lab.kill(n);
        await sleep(7000);
        await this.lab.start(n);
      }
      await allWell();
    });
    return this;
  }

  /** `linger` is how many more writes it makes when it is told to stop. */
  async deploy(name, linger) {
    const { lab } = this;
    this.stack = new WriterStack(lab, name, {
      db: { script: WRITER, linger, deploy: { placement: { constraints: ["node.role==worker"] } } },
    });
    this.service = `${name}_db`;
    await this.stack.deploy();
    await this.writes();
    this.stack.services.db.deploy = {};
    const { code, stderr } = await swarmoptOn(lab, 1, "data", "keep", this.service, "--yes");
    if (code !== 0) throw new Error(stderr);
  }

  story() {
    return readFileSync(join(this.stack.outside, this.service), "utf8");
  }

  async writes(timeoutMs = 120_000) {
    const seen = await waitFor("a start", () => this.story().length);
    await waitFor("a write", () => this.story().slice(seen).includes("wrote"), { timeoutMs });
  }

  async route() {
    const states = await Promise.all(WORKERS.map((n) => volumeState(this.lab, n, this.service)));
    return states[0] === "open" ? WORKERS : WORKERS.toReversed();
  }

  async leader() {
    return this.lab.nodeNumber(
      (await this.lab.api(1, "GET", "/nodes")).find(({ ManagerStatus }) => ManagerStatus?.Leader).ID,
    );
  }

  /** `held` resolves to whether the move reached `holdAt`, where it then waits for `go`. */
  move(manager, [from, to], options) {
    const { lab, service } = this;
    const request = { service, from: lab.nodeId(from), to: lab.nodeId(to), ...options };
    const child = lab.spawnOn(manager, process.execPath, [
      join(import.meta.dirname, "mover.js"),
      JSON.stringify(request),
    ]);
    child.stdin.on("error", () => {});
    const ended = finished(child).then(({ stdout, stderr }) => {
      const outcome = /^outcome (.*)/m.exec(stdout)?.[1];
      return outcome === undefined ? { status: "killed", message: stderr } : JSON.parse(outcome);
    });
    const held = new Promise((resolve) => {
      createInterface({ input: child.stdout }).on("line", (line) => line === `step ${options.holdAt}` && resolve(true));
      void ended.then(() => resolve(false));
    });
    // Only the mover, so that its parent reaps it and its lease is known to be dead.
    const kill = () => execFileSync("sh", ["-c", `pkill -KILL -P ${child.pid}; true`]);
    return { held, ended, go: () => child.stdin.write("\n"), kill };
  }

  /** Gives a function that ends the watch, and resolves to what it did. */
  watchNodes(manager) {
    const child = this.lab.spawnOn(manager, process.execPath, [join(import.meta.dirname, "node-watch.js")]);
    const ended = finished(child);
    return async () => {
      child.stdin.end();
      return (await ended).stdout.split("\n").filter(Boolean);
    };
  }

  async fillDisk(n, milliseconds) {
    const filler = `${this.lab.directory}/node${n}/data/filler`;
    await finished(
      this.lab.spawnOn(n, "sh", [
        "-c",
        'fallocate -l $(($(stat -f -c "%a * %S" "$(dirname "$0")"))) "$0"; cat /dev/zero >>"$0"',
        filler,
      ]),
    );
    await sleep(milliseconds);
    rmSync(filler);
  }

  async rest() {
    const { lab, service } = this;
    const lease = await lab.api(1, "GET", "/configs/swarmopt-lease");
    const record = await lab.api(1, "GET", "/configs/swarmopt-data");
    const { chores } = JSON.parse(record.Spec.Labels["swarmopt.state"]);
    const { Spec, PreviousSpec = Spec } = await this.stack.inspect();
    const paused = (await lab.api(1, "GET", "/nodes")).filter((node) => node.Spec.Availability === "pause");
    return judgeRest({
      volumes: await Promise.all(OPEN.map((n) => volumeState(lab, n, service))),
      strays: [
        ...(await leftovers(lab)),
        ...paused.map(({ Description }) => `a paused ${Description.Hostname}`),
        ...chores.map((chore) => `a chore to ${chore.do}`),
      ],
      journal: lease.Spec.Labels["swarmopt.state"].includes("journal"),
      specs: [Spec, PreviousSpec],
    });
  }

  /** A node that was cut off is at rest only when its old tasks have ended. */
  async awaitReturns() {
    await this.settle();
    const isPaused = async () =>
      (await this.lab.api(1, "GET", "/nodes")).some(({ Spec }) => "swarmopt.paused-for-old-tasks" in Spec.Labels);
    await waitFor("the nodes to be resumed", async () => !(await isPaused()), { timeoutMs: 30_000 }).catch(() => {});
  }

  /** As an operator would, once the fault is over: `recover`, and again while it finds work. */
  async recover(manager, { always, tries = 4 }) {
    const said = [];
    for (let attempt = 0; attempt < tries && ((always && attempt === 0) || (await this.rest()).length > 0); attempt++) {
      await this.settle();
      const { stdout, stderr } = await swarmoptOn(this.lab, manager, "recover", "--timeout", "60s");
      said.push(`${stdout}${stderr}`.trim());
    }
    const down = await this.writes(90_000).then(
      () => [],
      () => [{ kind: "not running", detail: "90 s after the recovery" }],
    );
    return { said, left: [...down, ...(await this.rest())] };
  }

  judge() {
    return judgeStory(this.story());
  }
}
