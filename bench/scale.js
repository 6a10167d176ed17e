// The daemon, a snapshot and the database under simulated agents for 1,000 nodes and 20,000 tasks.
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { percentile } from "../dist/base/collections.js";
import { DAY, HOUR, MINUTE } from "../dist/base/units.js";
import { settingsSchema } from "../dist/config/settings.js";
import { Observer } from "../dist/control/observing/observer.js";
import { decide } from "../dist/control/round.js";
import { connectSwarm } from "../dist/docker/swarm.js";
import { Store } from "../dist/store/store.js";
import { loadDaemon } from "./scale/daemon.js";
import { serveManager } from "./scale/manager.js";
import { fill, INTERVAL, record, simulate } from "./scale/world.js";

const SETTINGS = settingsSchema.parse({});
/** A slow leak shows only in a long run. */
const MINUTES = Number(process.env.SCALE_MINUTES ?? 2.5);
const FULL = {
  nodes: 1000,
  past: DAY,
  intervals: (MINUTES * MINUTE) / INTERVAL,
  interval: INTERVAL,
  schedule: "* * * * *",
};
const SHORT = { nodes: 20, past: HOUR, intervals: 3, interval: 500, schedule: "0 0 1 1 *" };

/** Runs `work` on a simulated swarm that has been measured for `past`. */
async function withSwarm(nodeCount, past, work) {
  const folder = mkdtempSync(join(tmpdir(), "swarmopt-scale-"));
  const { engine, agents } = simulate(nodeCount);
  const manager = await serveManager(engine, join(folder, "docker.sock"));
  const store = Store.open(folder, "write");
  try {
    fill(store, agents, SETTINGS, past);
    return await work({ folder, store, agents, nodeCount });
  } finally {
    store.close();
    manager.close().closeAllConnections();
    rmSync(folder, { recursive: true });
  }
}

/** The median of five, from the first request to Docker until the snapshot is whole. */
async function timeSnapshot({ folder, store, nodeCount }) {
  process.env.DOCKER_HOST = `unix://${folder}/docker.sock`;
  const observer = new Observer(await connectSwarm(), store);
  const runs = [];
  for (let run = 0; run < 5; run++) {
    const [began, cpuBefore] = [performance.now(), process.cpuUsage()];
    const { tasks } = (await observer.observe(SETTINGS)).snapshot;
    const { user, system } = process.cpuUsage(cpuBefore);
    if (tasks.some(({ data }) => data !== "measured")) throw new Error("Some task was not measured");
    runs.push({ tasks: tasks.length, wall: performance.now() - began, cpu: (user + system) / 1000 });
  }
  const median = (figure) =>
    Math.round(
      percentile(
        runs.map((run) => run[figure]),
        50,
      ),
    );
  return [nodeCount, runs[0].tasks, median("wall"), median("cpu")];
}

/** From the first request to Docker until the decision, with every thread's CPU. */
async function timeRounds({ folder, store, nodeCount }) {
  process.env.DOCKER_HOST = `unix://${folder}/docker.sock`;
  const swarm = await connectSwarm();
  const rounds = {
    "Refills empty nodes": {},
    "Finds refilling not worth it, and cools hot nodes": { minPlanGain: "100%", hot: "40%" },
    "Holds still": { maxMovesPerHour: 0 },
  };
  const rows = [];
  for (const [what, policy] of Object.entries(rounds)) {
    const [began, cpuBefore] = [performance.now(), process.cpuUsage()];
    const settings = settingsSchema.parse({ policy });
    const { plan, objection } = await decide({ swarm, store, observer: new Observer(swarm, store), settings });
    const { user, system } = process.cpuUsage(cpuBefore);
    const seconds = [(performance.now() - began) / 1e3, (user + system) / 1e6].map((each) => each.toFixed(1));
    rows.push([what, objection ? 0 : plan.moves.length, ...seconds]);
  }
  return {
    title: `An unattended round at ${nodeCount} nodes`,
    columns: ["The round", "Moves", "Seconds", "Of CPU"],
    rows,
  };
}

function daemonTable(nodes, { cores, memory, peak, taken, lost, rounds, errors }) {
  if (errors.length > 0) process.exitCode = 1;
  const third = Math.ceil(memory.length / 3);
  const thirds = [0, 1, 2].map((part) => percentile(memory.slice(part * third, (part + 1) * third), 50));
  return {
    title: `The daemon with ${nodes} agents`,
    notes: errors.map((error) => `It logged "${error}".`),
    columns: ["cores", "peak MB", "median MB, by thirds of the run", "reports taken", "lost", "rounds", "with a plan"],
    rows: [
      [
        cores.toFixed(2),
        peak,
        thirds.join(", "),
        taken,
        lost,
        rounds.length,
        rounds.filter(({ moves }) => moves).length,
      ],
    ],
  };
}

/** Simulated time, with a retention short enough to pass it several times. */
function growthTable(nodeCount) {
  const retention = { samples: 30 * MINUTE, rollups: HOUR, history: HOUR };
  const folder = mkdtempSync(join(tmpdir(), "swarmopt-scale-"));
  const [store, { agents }] = [Store.open(folder, "write"), simulate(nodeCount)];
  const rows = [];
  for (let minute = 5; minute <= 150; minute += 5) {
    const to = Date.UTC(2027, 0, 1) + minute * MINUTE;
    record(store, agents, { from: to - 5 * MINUTE, to });
    store.tidy(retention, to);
    if (minute % 30 !== 0) continue;
    store.database.pragma("wal_checkpoint(TRUNCATE)");
    rows.push([minute, (statSync(store.database.name).size / 1e6).toFixed(1)]);
  }
  store.close();
  rmSync(folder, { recursive: true });
  const title = `The database of ${nodeCount} nodes, keeping samples for 30 minutes and rollups for 60`;
  return { title, columns: ["minutes", "MB"], rows };
}

export async function run({ short, log }) {
  const { nodes, past, ...load } = short ? SHORT : FULL;
  const [small, rounds] = await withSwarm(nodes / 10, past, async (swarm) => [
    await timeSnapshot(swarm),
    await timeRounds(swarm),
  ]);
  const [large, daemon] = await withSwarm(nodes, past, async (swarm) => {
    const timed = await timeSnapshot(swarm);
    log(`a snapshot takes ${timed[2]} ms, ${timed[3]} ms of CPU; a tenth of it ${small[2]} and ${small[3]}`);
    return [timed, await loadDaemon({ ...swarm, ...load })];
  });
  const ratios = ["ratio", ...[1, 2, 3].map((column) => (large[column] / small[column]).toFixed(1))];
  return [
    rounds,
    daemonTable(nodes, daemon),
    { title: "A snapshot", columns: ["nodes", "tasks", "ms", "ms of CPU"], rows: [small, large, ratios] },
    growthTable(nodes / 20),
  ];
}
