// AlphaR on real containers: a traced shop beside CPU and disk hogs, under open-loop load. Needs root and a quiet machine.
import { availableParallelism } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { sum } from "../dist/base/collections.js";
import { waitFor } from "../test/support/lab.js";
import { simulatorTable } from "./lab-limits/simulated.js";
import { HOGS, SHOP, Stage, summary } from "./lab-limits/stage.js";

const MIB = 1024 ** 2;
const CORES = availableParallelism();
const AUTO = { "swarmopt.limits": "auto" };
const HIGH_WEIGHT = 10_000;
/** The p95 of one round swings by more than the 5% that is to be told apart. */
const ALONE_ROUNDS = 6;
const LOADS = {
  usual: { perSecond: 25, bytes: 64 * 1024 },
  light: { perSecond: 10, bytes: 64 * 1024 },
  imports: { perSecond: 25, bytes: 4 * MIB },
  night: { perSecond: 2, bytes: 0 },
};

const total = ({ use }, services, counter) => sum(Object.keys(services).map((name) => use[name]?.[counter] ?? 0));
const percent = (share) => `${(100 * share).toFixed(0)}%`;
const ms = (milliseconds) => milliseconds.toFixed(1);
const spread = (runs) => [Math.min, Math.max].map((end) => ms(end(...runs.map(({ p95 }) => p95)))).join(" to ");

async function relabel(stage, shop, hogs, isInForce) {
  await stage.label(shop, hogs);
  await waitFor("the limits", async () => isInForce(await stage.limits()), { intervalMs: 250 });
}

const lift = (stage) => relabel(stage, {}, {}, (all) => Object.values(all).every(({ weight }) => weight === 100));
const learn = (stage) => relabel(stage, AUTO, AUTO, ({ web }) => web.weight !== 100);

/** Until AlphaR has made no change for longer than a trial lasts, or has had 40 s. */
async function settle({ daemon }) {
  const changes = () => daemon.logged().filter(({ change }) => change).length;
  const deadline = Date.now() + 40_000;
  for (let seen = -1; changes() > seen && Date.now() < deadline; await sleep(10_000)) seen = changes();
}

/** Without hogs. The two sides take turns, so that a drift of the machine falls on both. */
async function runAlone(stage, seconds) {
  await stage.measure(LOADS.usual, seconds(5));
  const light = await stage.measure(LOADS.light, seconds(8));
  const turns = { none: [], learned: [] };
  for (const side of Array.from({ length: ALONE_ROUNDS }, () => ["none", "learned", "learned", "none"]).flat()) {
    await (side === "none" ? lift : learn)(stage);
    turns[side].push(await stage.measure(LOADS.usual, seconds(12)));
  }
  const joined = (runs) => ({ ...runs[0], ...summary(runs.flatMap(({ times }) => times)) });
  await relabel(
    stage,
    { "swarmopt.cpuset": "0" },
    {},
    ({ web, orders }) => web.cpuset === "0" && orders.cpuset === "0",
  );
  const oneCore = await stage.measure(LOADS.usual, seconds(12));
  await stage.label({});
  return { light, oneCore, turns, none: joined(turns.none), learned: joined(turns.learned) };
}

async function runCrowded(stage, seconds) {
  await stage.startHog("writer");
  await sleep(1000);
  const writerAlone = await stage.measure(LOADS.usual, seconds(4));
  await stage.startHog("burner");
  await sleep(1000);
  const none = await stage.measure(LOADS.usual, seconds(16));
  await relabel(stage, { "swarmopt.cpu-weight": String(HIGH_WEIGHT) }, {}, ({ web }) => web.weight === HIGH_WEIGHT);
  await sleep(1000);
  const weighted = await stage.measure(LOADS.usual, seconds(16));
  await lift(stage);
  await learn(stage);
  await settle(stage);
  const learned = await stage.measure(LOADS.usual, seconds(16));
  const shifts = { usual: await stage.limits() };
  for (const name of ["imports", "night"]) {
    stage.offer(LOADS[name]);
    await sleep(seconds(18) * 1000);
    shifts[name] = await stage.limits();
  }
  return { writerAlone, none, weighted, learned, shifts };
}

function responseTable(alone, crowded) {
  const diskSpeed = total(crowded.writerAlone, { ...SHOP, ...HOGS }, "written");
  const row = (title, run, baseline, withHogs) => {
    const unused = (counter, capacity) => total(run, HOGS, counter) / (capacity - total(run, SHOP, counter));
    const hogs = withHogs ? [percent(unused("cpu", CORES)), percent(unused("written", diskSpeed))] : ["–", "–"];
    const ratios = ["mean", "p95"].map((figure) => (run[figure] / baseline[figure]).toFixed(2));
    return [title, run.times.length, ms(run.mean), ms(run.p95), ...ratios, ...hogs, run.elsewhere.toFixed(2)];
  };
  return {
    title: "Response time on real containers",
    columns: [
      "",
      "Requests",
      "Mean ms",
      "p95 ms",
      "Mean ÷ no limits",
      "p95 ÷ no limits",
      "Hogs' CPU",
      "Hogs' disk",
      "Other cores",
    ],
    rows: [
      row("Hogs, no limits", crowded.none, crowded.none, true),
      row("Hogs, AlphaR", crowded.learned, crowded.none, true),
      row(`Hogs, a static weight of ${HIGH_WEIGHT}`, crowded.weighted, crowded.none, true),
      row("Alone, no limits", alone.none, alone.none, false),
      row("Alone, AlphaR", alone.learned, alone.none, false),
    ],
    notes: [
      `The hogs' figures are shares of what the shop leaves unused of ${CORES} cores, and of the ${(diskSpeed / MIB).toFixed(0)} MiB/s that the disk gave with no CPU hogs.`,
      `Alone, the p95 of single turns was ${spread(alone.turns.none)} ms with no limits, and ${spread(alone.turns.learned)} with AlphaR.`,
      "Other cores went to neither: swarmopt, Docker, the load generator, the rest of the machine, and stolen time.",
    ],
  };
}

function shiftTable(shifts, undone) {
  const rows = Object.entries(shifts).map(([name, { burner, writer, web, catalog, orders }]) => [
    `${LOADS[name].perSecond} requests a second, each writing ${LOADS[name].bytes / 1024} KiB`,
    burner.cpuset,
    writer.writeBps > 0 ? (writer.writeBps / MIB).toFixed(0) : "none",
    burner.weight.toFixed(0),
    [web, catalog, orders].map(({ weight }) => weight.toFixed(0)).join(", "),
  ]);
  return {
    title: "Learned limits, read from the kernel as the load shifts",
    columns: ["Load", "CPU hogs' cpuset", "Disk hog's MiB/s", "CPU hogs' weight", "The shop's weights"],
    rows,
    notes: [`The guard undid ${undone} of the changes in the whole run.`],
  };
}

export async function run({ short, log }) {
  const seconds = (full) => (short ? full / 3 : full);
  const stage = await Stage.open();
  try {
    await stage.start();
    log("without hogs");
    const alone = await runAlone(stage, seconds);
    log("with hogs");
    const crowded = await runCrowded(stage, seconds);
    return [
      responseTable(alone, crowded),
      shiftTable(crowded.shifts, stage.daemon.logged("learned limits undone").length),
      simulatorTable({ light: alone.light, writerAlone: crowded.writerAlone }, LOADS.usual, [
        { title: `Alone on ${CORES} cores`, measured: alone.none, cores: CORES },
        { title: "Alone on 1 core", measured: alone.oneCore, cores: 1 },
        { title: "Hogs, equal weights", measured: crowded.none, cores: CORES, withHogs: true },
        { title: "Hogs, a high weight", measured: crowded.weighted, cores: CORES, weight: HIGH_WEIGHT, withHogs: true },
      ]),
    ];
  } finally {
    for (const { time, msg, change, error } of stage.daemon?.logged() ?? [])
      if (change ?? error) log(time, msg, change ?? error);
    await stage.close();
  }
}
