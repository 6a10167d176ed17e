// How long `swarmopt size` takes on 14 days of 2,000 tasks, beside only reading their means as `compare` does.
import { spawn } from "node:child_process";
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DAY, SECOND } from "../dist/base/units.js";
import { DemoEngine } from "../dist/simulation/demo/engine.js";
import { inventWorld } from "../dist/simulation/demo/world.js";
import { readLoadHistory } from "../dist/store/load-history.js";
import { periodEnd, ROLLUP_PERIOD } from "../dist/store/samples.js";
import { Store } from "../dist/store/store.js";
import { CLI, finished } from "../test/support/lab.js";
import { serveManager } from "./scale/manager.js";

const [TASKS_A_NODE, MIB, RUNS] = [20, 1024 ** 2, 3];
const isLeaking = (task) => task % 100 === 0;

/** Every task follows the day, with noise, and is deployed anew every five days. One in a hundred leaks. */
function fill(database, nodes, days) {
  const addMeans = database.prepare("INSERT INTO rollups VALUES (?, ?, 300, 4, 1e10, ?)");
  const addPeaks = database.prepare("INSERT INTO rollup_peaks VALUES (?, ?, ?)");
  const [means, peaks] = [8, 5].map((fields) => new Float32Array(TASKS_A_NODE * fields));
  const [meanIds, peakIds] = [means, peaks].map(({ buffer }) => new Uint32Array(buffer));
  const end = periodEnd(Date.now()) - ROLLUP_PERIOD;
  const start = end - days * DAY;
  let state = 1;
  const noise = () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
  for (let at = start + ROLLUP_PERIOD; at <= end; at += ROLLUP_PERIOD) {
    const [wave, age] = [1 + 0.2 * Math.sin((2 * Math.PI * at) / DAY), (at - start) % (5 * DAY)];
    nodes.forEach(({ id }, node) => {
      for (let place = 0; place < TASKS_A_NODE; place++) {
        const task = node * TASKS_A_NODE + place;
        const held = (isLeaking(task) ? 100 + (100 * age) / DAY : (100 + (task % 300)) * wave) * MIB;
        const cpu = 0.1 * wave * (1 + noise());
        means.set([0, cpu, 1.2 * held], 8 * place);
        peaks.set([0, held * (1 + 0.1 * noise()), held, 2 * cpu, age / SECOND], 5 * place);
        meanIds[8 * place] = peakIds[5 * place] = task + 1;
      }
      addMeans.run(at, id, Buffer.from(means.buffer));
      addPeaks.run(at, id, Buffer.from(peaks.buffer));
    });
  }
  const addNode = database.prepare("INSERT INTO nodes VALUES (?, ?, 0, ?)");
  for (const { id, cpu, memory } of nodes) addNode.run(id, end, JSON.stringify({ host: { cpu, memory } }));
}

async function timeSize(folder, store, nodes, replicas, runs) {
  const tasks = nodes.length * TASKS_A_NODE;
  const service = (index) => ({ name: `app_${index}`, stack: "app", replicas, image: "app", labels: {} });
  const services = Array.from({ length: tasks / replicas }, (_, index) => service(index));
  store.database.transaction(() => {
    store.database.exec("DELETE FROM series");
    const add = store.database.prepare("INSERT INTO series VALUES (?, ?, ?, '')");
    for (let task = 0; task < tasks; task++)
      add.run(task + 1, services[Math.floor(task / replicas)].name, 1 + (task % replicas));
  })();
  const socket = join(folder, `${replicas}.sock`);
  const server = await serveManager(new DemoEngine({ nodes, services }), socket);
  const env = { PATH: process.env.PATH, HOME: folder, DOCKER_HOST: `unix://${socket}` };
  const flags = ["--config", join(folder, "config.yaml"), "--data-dir", folder, "--format=json"];
  try {
    const seconds = [];
    let advice;
    for (let round = 0; round < runs; round++) {
      const began = performance.now();
      const { code, stdout, stderr } = await finished(spawn(process.execPath, [CLI, "size", ...flags], { env }));
      seconds.push((performance.now() - began) / SECOND);
      if (code !== 0) throw new Error(stderr);
      advice = JSON.parse(stdout).services;
    }
    if (advice.length !== services.length || advice.some(({ memory }) => !memory.limit))
      throw new Error("Some service got no limit");
    const leaks = advice.filter(({ findings }) => findings.some(({ code }) => code === "leak")).length;
    return { name: `${services.length} services of ${replicas}`, seconds: seconds.sort((a, b) => a - b), leaks };
  } finally {
    server.close();
  }
}

export async function run({ short }) {
  const [nodeCount, days] = short ? [5, 2] : [100, 14];
  const nodes = inventWorld(nodeCount, 1).nodes.map((node) => ({ ...node, cpu: 16, memory: 48 * 1024 * MIB }));
  const folder = mkdtempSync(join(tmpdir(), "swarmopt-size-"));
  writeFileSync(join(folder, "config.yaml"), "");
  const store = Store.open(folder, "write");
  try {
    store.database.transaction(() => fill(store.database, nodes, days))();
    store.database.pragma("wal_checkpoint(TRUNCATE)");
    const results = [];
    for (const replicas of short ? [10] : [1, 10])
      results.push(await timeSize(folder, store, nodes, replicas, short ? 1 : RUNS));
    const began = performance.now();
    readLoadHistory(store.database);
    const peer = (performance.now() - began) / SECOND;
    const tasks = nodeCount * TASKS_A_NODE;
    return [
      {
        title: `The whole command on ${days} days of ${tasks} tasks`,
        columns: ["", "seconds, median", "slowest", "× reading the means", `leaks named, of ${Math.ceil(tasks / 100)}`],
        rows: results.map(({ name, seconds, leaks }) => {
          const median = seconds[seconds.length >> 1];
          return [name, median.toFixed(2), seconds.at(-1).toFixed(2), (median / peer).toFixed(1), leaks];
        }),
        notes: [
          `Reading the means alone took ${peer.toFixed(2)} s. The database has ${Math.round(statSync(store.database.name).size / 1e6)} MB.`,
        ],
      },
    ];
  } finally {
    store.close();
    rmSync(folder, { recursive: true, force: true });
  }
}
