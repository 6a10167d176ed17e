// A lopsided swarm under load, three ways: left alone, after forced updates, and after `swarmopt rebalance`.
import { setTimeout as sleep } from "node:timers/promises";
import { sum } from "../dist/base/collections.js";
import { waitFor } from "../test/support/lab.js";
import { measureImbalance } from "../test/support/workloads.js";
import { Stage } from "./lab-serving/stage.js";

const NODE = { cores: 0.4, mebibytes: 2048 };
/** The load is scaled until the busiest node is this full. */
const HOTTEST = 0.92;
const SECONDS = 40;
/** Only the waits are shorter than the defaults. */
const SETTINGS = {
  agent: { interval: "5s" },
  load: { window: `${2 * SECONDS}s`, minHistory: "20s" },
  policy: { deployCooldown: "0" },
};

/** `work` is milliseconds of computing a request, and `share` its percentage of all requests. */
const SHOP = [
  { name: "web", replicas: 4, work: 3, share: 34 },
  { name: "api", replicas: 3, work: 8, share: 20 },
  { name: "search", replicas: 2, work: 16, share: 10 },
  { name: "images", replicas: 2, work: 12, share: 10 },
  { name: "auth", replicas: 2, work: 2, share: 8 },
  { name: "cart", replicas: 3, work: 2, share: 8 },
  { name: "reviews", replicas: 2, work: 3, share: 4 },
  { name: "admin", replicas: 2, work: 2, share: 2 },
  { name: "mail", replicas: 2, work: 2, share: 2 },
  { name: "status", replicas: 2, work: 1, share: 2 },
];

/** The nodes on which each service starts. Swarm spreads its replicas over them. */
const LAYOUTS = {
  rebooted: () => [2, 3, 4],
  grown: () => [2, 3],
  clumped: ({ work, share }) => (work * share > 100 ? [2, 3] : [4, 5]),
};

const targetsAt = (perSecond) =>
  SHOP.map(({ name, share }) => ({ name, host: name, perSecond: (perSecond * share) / 100 }));
const loadOf = (stage, seconds) => measureImbalance(stage.lab, NODE, seconds, stage.workers);
const capAll = (stage, cores) => Promise.all(stage.workers.map((n) => stage.lab.cap(n, cores, NODE.mebibytes)));

async function layOut(stage, layout) {
  await capAll(stage, 2);
  await Promise.all(SHOP.map((service) => stage.deploy({ ...service, on: LAYOUTS[layout](service), checkSeconds: 5 })));
  await stage.warm(SHOP.map(({ name }) => ({ name, host: name, perSecond: 10 })));
}

async function clear(stage) {
  stage.offer([]);
  await capAll(stage, 2);
  await stage.lab.docker(1, "service", "rm", ...SHOP.map(({ name }) => name));
  const isEmpty = async (n) => (await stage.lab.api(n, "GET", "/containers/json")).length === 0;
  for (const n of stage.workers) await waitFor("the tasks to stop", () => isEmpty(n));
}

/** Requests a second that fill the busiest node, by a line through two measurements with the caps still off. */
async function calibrate(stage) {
  const [low, high] = [20, 100];
  const cpuAt = async (perSecond) => {
    stage.offer(targetsAt(perSecond));
    return (await loadOf(stage, 10)).cpu;
  };
  const [quiet, busy] = [await cpuAt(low), await cpuAt(high)];
  const rates = busy.map((cpu, at) => low + ((high - low) * (HOTTEST - quiet[at])) / (cpu - quiet[at]));
  return Math.min(...rates.filter((rate) => rate > 0));
}

/** Every way gets the same arrivals. */
function watch(stage, perSecond) {
  return stage.during(() => {
    stage.offer(targetsAt(perSecond));
    return loadOf(stage, SECONDS);
  });
}

async function changeAndWatch(stage, perSecond, change) {
  const changing = await stage.during(change);
  await sleep(3000);
  return { changing, watched: await watch(stage, perSecond) };
}

async function play(stage, layout, log) {
  await layOut(stage, layout);
  const perSecond = await calibrate(stage);
  log(`${layout}: ${perSecond.toFixed(0)} requests a second`);
  await capAll(stage, NODE.cores);
  // The window must hold this load alone, and nothing of the calibration.
  stage.offer(targetsAt(perSecond));
  await sleep(SECONDS * 1000);
  const alone = { watched: await watch(stage, perSecond) };
  const ours = await changeAndWatch(stage, perSecond, () => stage.swarmopt("rebalance"));
  log(ours.changing.result);

  await clear(stage);
  await layOut(stage, layout);
  stage.offer(targetsAt(perSecond));
  await capAll(stage, NODE.cores);
  const force = ({ name }) =>
    stage.lab.docker(1, "service", "update", "--quiet", "--force", "--no-resolve-image", name);
  const forced = await changeAndWatch(stage, perSecond, () => Promise.all(SHOP.map(force)));
  await stage.hush();

  const ways = { "left alone": alone, "update --force": forced, "swarmopt rebalance": ours };
  return Object.entries(ways).map(([way, { watched, changing }]) => {
    const all = stage.tally({ from: (changing ?? watched).from, to: watched.to });
    return [
      `${layout}, ${perSecond.toFixed(0)} a second`,
      way,
      stage.tally(watched).p95.toFixed(0),
      changing && stage.tally(changing).p95.toFixed(0),
      `${all.failed} of ${all.requests}`,
      changing?.restarts ?? 0,
      watched.result.imbalance.toFixed(3),
      watched.result.cpu.map((share) => (100 * share).toFixed(0)).join(" "),
    ];
  });
}

export async function run({ log }) {
  const rows = [];
  for (const layout of process.env.LAYOUTS?.split(",") ?? Object.keys(LAYOUTS))
    rows.push(...(await Stage.with(4, SETTINGS, (stage) => play(stage, layout, log))));
  return [
    {
      title: `${sum(SHOP.map(({ replicas }) => replicas))} replicas on four nodes of ${NODE.cores} cores`,
      columns: ["Layout", "Way", "p95 ms", "p95 meanwhile", "Failed", "Restarts", "Imbalance", "CPU % by node"],
      rows,
    },
  ];
}
