// ACO_MCMS on its paper's own experiment, against the paper's three baselines.
import { variance } from "../dist/base/collections.js";
import { Random } from "../dist/base/random.js";
import { PAPER_COLONY, placeFromScratch } from "./paper-aco/from-scratch.js";
import { evaluation, greedyBounds, objectivesOf, utilisations } from "./paper-aco/paper-model.js";
import { BASELINES_FROM_SCRATCH } from "./baselines/from-scratch.js";
import { paperApplication } from "./paper-aco/application.js";

const LOADS = [1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5];
const COLONY_ITERATIONS = 30;
const GENERATIONS = 40;
const SEED = 1;

const colony =
  (settings) =>
  (application, random, { deadline, iterations = COLONY_ITERATIONS }) =>
    placeFromScratch(application, random, { deadline, iterations }, settings)?.allocation;

const gaMoca = (application, random, { deadline, iterations = GENERATIONS }) =>
  BASELINES_FROM_SCRATCH["ga-moca"](application, random, { deadline, iterations });

/** `published` is the range of σ CPU and of σ storage over the nine loads, which are all that the paper's text gives. */
const METHODS = [
  { name: "ACO_MCMS", place: colony(PAPER_COLONY), published: ["0.14–0.27", "0.17–0.25"] },
  { name: "GA_MOCA", place: gaMoca, published: ["0.13–0.25", "0.30–0.35"] },
  { name: "Multiopt", place: BASELINES_FROM_SCRATCH.multiopt, published: ["0.17–0.32", "0.22–0.31"] },
  { name: "Spread", place: BASELINES_FROM_SCRATCH.spread, published: ["0.21–0.31", "0.23–0.30"] },
];
const NO_PHEROMONE = colony({ ...PAPER_COLONY, alpha: 0 });

const MEASURES = [
  { key: "communication", title: "Network overhead, eq. 1", digits: 0 },
  { key: "resourceConsumption", title: "Peak load, eq. 2", digits: 3 },
  { key: "failures", title: "Failed requests, eq. 3", digits: 1 },
  { key: "cluster", title: "σ cluster", digits: 3 },
  { key: "evaluation", title: "Evaluation, eq. 13", digits: 3 },
];

function measure(application, place, iterations) {
  const allocation = place(application, new Random(SEED), { deadline: Infinity, iterations });
  if (!allocation) return undefined;
  const objectives = objectivesOf(application, allocation);
  const [cpu, storage] = ["cpu", "storage"].map((resource) =>
    Math.sqrt(variance(utilisations(application, allocation, resource))),
  );
  const cluster = Math.hypot(cpu, storage) / Math.SQRT2;
  return { ...objectives, cpu, storage, cluster, evaluation: evaluation(objectives, greedyBounds(application)) };
}

function byLoad(loads, results, unlearned) {
  const rows = MEASURES.flatMap(({ key, title, digits }) => {
    const cells = (runs) => runs.map((result) => result?.[key].toFixed(digits) ?? "no room");
    const lines = METHODS.map(({ name }, method) => [method === 0 ? title : "", name, ...cells(results[method])]);
    return key === "evaluation" ? [...lines, ["", "ACO_MCMS, no pheromone", ...cells(unlearned)]] : lines;
  });
  const wins = MEASURES.map(({ key, title }) => {
    const [ours, ...rivals] = results.map((runs) => runs.map((result) => result?.[key] ?? Infinity));
    return `${title}: ${ours.filter((value, load) => rivals.every((rival) => value < rival[load])).length}`;
  });
  return {
    title: "ACO_MCMS against its baselines, by load (lower is better)",
    columns: ["Measure", "Method", ...loads.map((times) => `×${times}`)],
    rows,
    notes: [
      `The paper has ACO_MCMS best in network overhead, σ cluster and failures. Here, of ${loads.length} loads, it is best in: ${wins.join("; ")}.`,
    ],
  };
}

function besidePublished(results) {
  const range = (runs, key) => {
    const values = runs.flatMap((result) => result?.[key] ?? []);
    return `${Math.min(...values).toFixed(2)}–${Math.max(...values).toFixed(2)}`;
  };
  return {
    title: "Deviation of node utilisation over all loads, beside the published ranges",
    columns: ["Method", "σ CPU", "Published", "σ storage", "Published"],
    rows: METHODS.map(({ name, published }, method) => {
      const runs = results[method];
      return [name, range(runs, "cpu"), published[0], range(runs, "storage"), published[1]];
    }),
  };
}

export async function run({ short, log }) {
  const loads = short ? [1] : LOADS;
  const applications = loads.map((times) => paperApplication(times, SEED));
  const runs = (place) => applications.map((application) => measure(application, place, short ? 5 : undefined));
  const results = METHODS.map(({ name, place }) => {
    log(name);
    return runs(place);
  });
  return [byLoad(loads, results, runs(NO_PHEROMONE)), besidePublished(results)];
}
