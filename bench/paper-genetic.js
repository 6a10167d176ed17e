// The experiment of the multi-agent GA paper (Jiang et al., 2013), ours beside theirs. docs/science/genetic.md has the choices.
import { mean } from "../dist/base/collections.js";
import { Random } from "../dist/base/random.js";
import { fitnessOf } from "./paper-genetic/assignment.js";
import { runJobs } from "./paper-genetic/jobs/experiment.js";
import { jobStream, PAPER_JOBS, PAPER_SPEEDS } from "./paper-genetic/jobs/workload.js";
import { strategies } from "./paper-genetic/strategies.js";

const TABLE_3 = { Genetic: "5.42 s, 1.68", "Least load": "5.74 s, 1.59", Random: "5.85 s, 1.53" };

/** The paper gives no prices, and they decide the outcome, so three lists are tried. */
const PRICES = { equal: () => 1, "speed^¼": (speed) => speed ** 0.25, speed: (speed) => speed };

const seeded = (runs, run) => Array.from({ length: runs }, (_, index) => run(index + 1));

/** The results of the medium jobs, which are the ones that the paper reports. */
function mediumJobs(strategyOf, priceOf, part, seed) {
  const kinds = PAPER_JOBS.map((kind) => ({ ...kind, count: kind.count * part }));
  const jobs = jobStream(kinds, 3600 * part, new Random(seed));
  const resources = PAPER_SPEEDS.map((speed) => ({ speed, price: priceOf(speed) }));
  const { results } = runJobs({ jobs, resources, strategy: strategyOf(new Random(-seed)) }, new Random(seed));
  if (results.length < jobs.length) throw new Error("Some jobs never ended.");
  return results.filter(({ job }) => job.kind === "medium");
}

function table3(short, log) {
  const part = short ? 0.02 : 1;
  const rows = Object.entries(strategies(5)).map(([name, strategyOf]) => {
    log("Table 3,", name);
    const cells = Object.values(PRICES).map((priceOf) => {
      const results = mediumJobs(strategyOf, priceOf, part, 1);
      const average = (key) => mean(results.map((result) => result[key]));
      return `${average("responseTime").toFixed(2)} s, ${average("satisfaction").toFixed(3)}`;
    });
    return [name, TABLE_3[name], ...cells];
  });
  return {
    title: "Genetic algorithm, Table 3: response time and satisfaction of the medium jobs",
    columns: ["Scheduler", "Paper", ...Object.keys(PRICES).map((name) => `Prices: ${name}`)],
    rows,
    notes: [`${6000 * part} jobs in ${3600 * part} s on the paper's ten resources, scheduled each second.`],
  };
}

/** Jobs of the paper's mix that wait together for its ten resources, which differ in price, idleness and load. */
function anyBatch(size, random) {
  const all = jobStream(PAPER_JOBS, 1, random);
  const jobs = Array.from({ length: size }, () => random.pick(all));
  const resources = PAPER_SPEEDS.map((speed) => ({
    speed,
    credibility: speed * (0.2 + 0.8 * random.next()),
    price: speed ** 0.25 * (0.8 + 0.4 * random.next()),
    running: random.below(2),
  }));
  const average = (key) => mean(resources.map((resource) => resource[key]));
  const offers = resources.map(({ speed, credibility, price, running }) => ({
    performance: credibility / average("credibility"),
    thrift: average("price") / price,
    running,
    speed,
    backlog: 2 * running,
    failureRate: 0,
  }));
  return { offers, weights: jobs.map(({ weight }) => weight), works: jobs.map(({ work }) => work) };
}

function batches(short, log) {
  const [runs, sizes] = short ? [1, [5]] : [5, [5, 10, 20, 50]];
  const scores = Object.entries(strategies(300)).map(([name, strategyOf]) => {
    log("batches,", name);
    const score = (size) => (seed) => {
      const batch = anyBatch(size, new Random(seed));
      return fitnessOf(batch, strategyOf(new Random(-seed))(batch)) / size;
    };
    return { name, bySize: sizes.map((size) => seeded(runs, score(size))) };
  });
  const ours = scores[0].bySize.flat();
  const rows = scores.map(({ name, bySize }, row) => {
    const leads = bySize.flat().map((score, index) => Math.sign(Math.round(1e9 * (ours[index] - score))));
    const record = [1, 0, -1].map((sign) => leads.filter((lead) => lead === sign).length).join(" / ");
    return [name, ...bySize.map((values) => mean(values).toFixed(4)), row === 0 ? "–" : record];
  });
  return {
    title: "Genetic algorithm against the baselines on eq. 6: mean satisfaction of one batch",
    columns: ["Scheduler", ...sizes.map((size) => `${size} jobs`), "Genetic wins / ties / loses"],
    rows,
    notes: [`${runs} random batches of each size. Higher is better.`],
  };
}

export async function run({ short, log }) {
  return [table3(short, log), batches(short, log)];
}
