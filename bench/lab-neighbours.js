// Whether doctor names a noisy neighbour on real containers, and blames nobody without one. Needs root and two CPUs.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Fleet } from "../test/support/fleet.js";
import { startLab, waitFor } from "../test/support/lab.js";
import { pinNode } from "../test/support/lab-cpus.js";
import { plan } from "./lab-neighbours/scenes.js";
import { Stage } from "./lab-neighbours/stage.js";
import { isNamed, isSpared, summaryOf, tablesOf } from "./lab-neighbours/tables.js";

const MIB = 1024 ** 2;
const WORKERS = [2, 3];

/** Sets node `n`'s memory to what it cannot drop, and `mebibytes` more. */
function leaveRoom(lab, n, mebibytes) {
  const file = (name) => join(lab.cgroup(n, "memory"), name);
  const cache = Number(/^total_cache (\d+)/m.exec(readFileSync(file("memory.stat"), "utf8"))[1]);
  const held = Number(readFileSync(file("memory.usage_in_bytes"), "utf8")) - cache;
  writeFileSync(file("memory.limit_in_bytes"), String(mebibytes === Infinity ? -1 : held + mebibytes * MIB));
}

/** Both nodes' scenes share a run of doctor that is under way. */
function sharedDoctor(fleet) {
  let running;
  const ask = async () => {
    const { stdout } = await fleet.run(1, "doctor", "--format", "json");
    running = undefined;
    return JSON.parse(stdout).contention.slowdowns;
  };
  return () => (running ??= ask());
}

async function playAll(lab, lanes, interval, onResult) {
  const fleet = new Fleet(lab);
  try {
    writeFileSync(fleet.config, JSON.stringify({ dataDir: lab.dataDir, agent: { interval } }));
    await fleet.run(1, "init");
    const daemon = fleet.start(1, "daemon");
    await waitFor("the daemon", () => daemon.logged("daemon started")[0]);
    for (const n of WORKERS) fleet.start(n, "agent");
    const doctor = sharedDoctor(fleet);
    const stageOf = (n) =>
      new Stage({
        hostname: `node${n}`,
        manager: lab.socket(1),
        engine: lab.socket(n),
        doctor,
        leaveRoom: (mebibytes) => leaveRoom(lab, n, mebibytes),
      });
    const played = await Promise.allSettled(
      WORKERS.map((n, lane) => stageOf(n).play(lanes[lane], (result) => onResult({ ...result, interval }))),
    );
    return played.flatMap(({ reason }) => reason ?? []);
  } finally {
    await fleet.stop();
  }
}

export async function run({ short, log }) {
  const [{ noisy, calm }, results, start] = [plan(short), [], Date.now()];
  const onResult = (result) => (results.push(result), log(summaryOf(result)));
  const lab = await startLab({ nodes: 3, name: "swarmopt-neighbours" });
  const failures = [];
  try {
    WORKERS.forEach((n, cpu) => pinNode(lab, n, cpu));
    // The default interval shows how long a user waits. The short one fits all forty scenes into ten minutes.
    const half = short ? 0 : noisy[0].length / 2;
    const [slow, quick] = [noisy.map((lane) => lane.slice(0, half)), noisy.map((lane) => lane.slice(half))];
    if (!short) failures.push(...(await playAll(lab, slow, "10s", onResult)));
    failures.push(
      ...(await playAll(
        lab,
        quick.map((lane, index) => [...lane, ...calm[index]]),
        "2s",
        onResult,
      )),
    );
  } finally {
    await lab.down();
  }
  for (const failure of failures) log(failure);
  log(`took ${Math.round((Date.now() - start) / 1000)} s`);
  const misses = results.filter((result) => result.scene.victim && !isNamed(result));
  const alarms = results.filter((result) => !result.scene.victim && !isSpared(result));
  if (misses.length > 1 || alarms.length + failures.length > 0) process.exitCode = 1;
  return tablesOf(results, "under cgroup v1");
}
