// A lopsided swarm under load: left alone, after `swarmopt rebalance`, and after three ways of forcing updates.
// It takes about a quarter of an hour for each repeat.
import { mean, sum } from "../dist/base/collections.js";
import { isHeavy, LAYOUTS, NODE, SERVICES, Shop } from "./lab-headline/shop.js";
import { Stage } from "./lab-serving/stage.js";

const WATCH_SECONDS = 10;
/** The swarm is left alone for as long as swarmopt looks back, so that it sees this load and no other. */
const WINDOW_SECONDS = 20;
/** Only the waits are shorter than the defaults, and one repeat's moves do not count against the next. */
const SETTINGS = {
  agent: { interval: "4s" },
  load: { window: `${WINDOW_SECONDS}s`, minHistory: "10s" },
  policy: { cooldown: "0", deployCooldown: "0", maxMovesPerHour: 1000 },
};

/** Runs `work` under the load, and then waits for the last answer, so that no stretch inherits another's queue. */
async function underLoad(shop, perSecond, work) {
  const stretch = await shop.stage.during(() => {
    shop.offer(perSecond);
    return work();
  });
  await shop.stage.hush();
  return stretch;
}

/** `changes` are the stretches in which the way did its work. Failures and restarts count those and the watch. */
async function judge(shop, perSecond, changes, seconds = WATCH_SECONDS) {
  const { stage } = shop;
  const watched = await underLoad(shop, perSecond, () => shop.load(seconds));
  const { failed, requests } = stage.tally([...changes, watched]);
  return {
    p95: stage.tally(watched).p95,
    meanwhile: changes.length > 0 ? stage.tally(changes).p95 : undefined,
    seconds: sum(changes.map(({ from, to }) => to - from)) / 1000,
    failed,
    requests,
    restarts: sum([...changes, watched].map(({ restarts }) => restarts)),
    ...watched.result,
  };
}

const force = ({ stage }, { name }) =>
  stage.lab.docker(1, "service", "update", "--quiet", "--force", "--no-resolve-image", name);

async function forceInTurn(shop, services) {
  for (const service of services) await force(shop, service);
}

/** Each starts from a fresh layout, and yields the ways that it has judged. */
const TRIALS = [
  async function* ours(shop, perSecond, log) {
    yield ["left alone", await judge(shop, perSecond, [], WINDOW_SECONDS)];
    const change = await underLoad(shop, perSecond, () => shop.stage.swarmopt("rebalance", "--verbose"));
    log(change.result);
    yield ["swarmopt rebalance", await judge(shop, perSecond, [change])];
  },
  // Forcing every service in turn, the heaviest first, begins by forcing the heavy ones, so one trial serves for both.
  async function* inTurn(shop, perSecond) {
    const heavy = await underLoad(shop, perSecond, () => forceInTurn(shop, shop.services.filter(isHeavy)));
    yield ["force the heavy ones", await judge(shop, perSecond, [heavy])];
    const others = shop.services.filter((service) => !isHeavy(service));
    const light = await underLoad(shop, perSecond, () => forceInTurn(shop, others));
    yield ["force one at a time", await judge(shop, perSecond, [heavy, light])];
  },
  async function* atOnce(shop, perSecond) {
    const change = await underLoad(shop, perSecond, () => Promise.all(shop.services.map((each) => force(shop, each))));
    yield ["force all at once", await judge(shop, perSecond, [change])];
  },
];

/** `rates` keeps each layout's requests a second, so that all its trials and repeats get the same. */
async function* play(stage, layout, rates, log) {
  for (const trial of TRIALS) {
    // Those who force updates run no agents, so they do not pay for any.
    for (const agent of stage.agents) void agent.stop(trial.name === "ours" ? "SIGCONT" : "SIGSTOP");
    const shop = new Shop(stage);
    await shop.open(layout);
    rates[layout] ??= await shop.calibrate();
    await shop.cap(NODE.cores);
    yield* trial(shop, rates[layout], log);
    await shop.close();
  }
}

const COLUMNS = ["p95 ms", "p95 meanwhile", "Seconds", "Failed", "Restarts", "Imbalance"];

/** The mean, and the range if the repeats differ. */
function spread(values, digits = 0) {
  if (values.includes(undefined)) return undefined;
  const [middle, least, most] = [mean(values), Math.min(...values), Math.max(...values)].map((each) =>
    each.toFixed(digits),
  );
  return least === most ? middle : `${middle} (${least} to ${most})`;
}

function cellsOf(results) {
  const all = (key) => results.map((result) => result[key]);
  return [
    ...["p95", "meanwhile", "seconds"].map((key) => spread(all(key))),
    `${sum(all("failed"))} of ${sum(all("requests"))}`,
    spread(all("restarts")),
    spread(all("imbalance"), 3),
  ];
}

function settingsOf(short) {
  const layouts = process.env.LAYOUTS?.split(",") ?? Object.keys(LAYOUTS).slice(0, short ? 1 : undefined);
  const repeats = Number(process.env.REPEATS ?? (short ? 1 : 2));
  if (!layouts.every((name) => name in LAYOUTS)) throw new Error(`LAYOUTS takes ${Object.keys(LAYOUTS).join(", ")}`);
  if (!(repeats >= 1)) throw new Error("REPEATS takes a number from 1");
  return { layouts, repeats };
}

export async function run({ short, log, progress }) {
  const { layouts, repeats } = settingsOf(short);
  const runs = { title: "Each run", columns: ["Layout", "Repeat", "Way", ...COLUMNS, "CPU % by node"], rows: [] };
  const [rates, results] = [{}, Object.fromEntries(layouts.map((layout) => [layout, {}]))];
  const titleOf = (layout) => `${layout}, ${rates[layout].toFixed(0)} a second`;
  await Stage.with(4, SETTINGS, async (stage) => {
    for (let repeat = 1; repeat <= repeats; repeat++)
      for (const layout of layouts)
        for await (const [way, result] of play(stage, layout, rates, log)) {
          (results[layout][way] ??= []).push(result);
          const cpu = result.cpu.map((share) => (100 * share).toFixed(0)).join(" ");
          runs.rows.push([titleOf(layout), repeat, way, ...cellsOf([result]), cpu]);
          progress(runs);
        }
  });
  const summary = {
    title: `${sum(SERVICES.map(({ replicas }) => replicas))} replicas on four nodes of ${NODE.cores} cores`,
    columns: ["Layout", "Way", ...COLUMNS],
    rows: layouts.flatMap((layout) =>
      Object.entries(results[layout]).map(([way, each]) => [titleOf(layout), way, ...cellsOf(each)]),
    ),
    notes: [`Means of ${repeats} repeats, with their range. Failed requests are added up.`],
  };
  return [runs, summary];
}
