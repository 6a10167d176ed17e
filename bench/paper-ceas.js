// The experiments of the CEAS paper (Csorba, Meling and Heegaard), ours beside theirs. docs/science/ceas.md has the choices.
import { mean, variance } from "../dist/base/collections.js";
import { Random } from "../dist/base/random.js";
import { AntSystem, PUBLISHED, REFINED } from "./paper-ceas/from-scratch.js";
import { countsOf, deploymentCost, isDispersed, isUncollocated } from "./paper-ceas/paper-model.js";
import { RIVALS } from "./paper-ceas/rivals.js";

const DOMAINS = 5;
const networkOf = (sizes, replicasOf) => ({
  domainOf: sizes.flatMap((nodes, domain) => Array(nodes).fill(domain)),
  services: Array.from({ length: 10 }, (_, index) => replicasOf(index + 1)),
});
const SMALL = networkOf([4, 2, 1, 1, 3], (service) => service + 1);
const LARGE = networkOf([20, 10, 5, 5, 10], (service) => 5 * service);

/** φ2 without a split and with one. φ1 is 100% throughout. */
const TABLE_3 = { bitstring: [88, 87], "per-component": [100, 100], "replica-count": [100, 99] };
const TABLE_4 = [0, 1, 0, 3, 1, 1, 0, 3, 1, 13];

const seeded = (runs, run) => Array.from({ length: runs }, (_, index) => run(new Random(index + 1)));
const share = (items, holds) => `${Math.round(100 * mean(items.map((item) => Number(holds(item)))))}%`;
const keepsPhi1 = (network, domains) => (deployment) =>
  deployment.every((hosts) => isDispersed(network, hosts, domains));
const keepsPhi2 = (deployment) => deployment.every(isUncollocated);
const solve = (network, settings, iterations) => (random) =>
  new AntSystem(network, settings, random).run(iterations).deployments[0];

function splitAndMerge(settings, phase, random) {
  const system = new AntSystem(SMALL, settings, random);
  const [before] = system.run(2 * phase).deployments;
  const [rest, cutOff] = system.split(0).run(phase).deployments;
  const [after] = system.merge().run(2 * phase).deployments;
  return { before, rest, cutOff, after };
}

function table3({ runs, iterations }, log) {
  const rows = Object.entries(TABLE_3).flatMap(([encoding, theirs]) => {
    log("Table 3,", encoding);
    const stories = seeded(runs, (random) => splitAndMerge({ ...PUBLISHED, encoding }, iterations / 5, random));
    const row = (label, stage, domains, paper) => {
      const deployments = stories.map((story) => story[stage]);
      const phi2 = paper ? share(deployments, keepsPhi2) : "–";
      const cost = paper ? mean(deployments.map((one) => deploymentCost(SMALL, one))).toFixed(3) : "–";
      return [
        encoding,
        label,
        share(deployments, keepsPhi1(SMALL, domains)),
        paper && "100%",
        phi2,
        paper && `${paper}%`,
        cost,
      ];
    };
    return [
      row("no split", "before", DOMAINS, theirs[0]),
      row("split, the larger region", "rest", DOMAINS - 1),
      row("merged again", "after", DOMAINS, theirs[1]),
    ];
  });
  return {
    title: "CEAS, Table 3: runs in which all ten services keep a rule",
    columns: ["Encoding", "Network", "φ1", "Paper", "φ2", "Paper", "Cost"],
    rows,
    notes: [
      `${runs} seeds, as published. The 4 nodes of d1 are cut off after ${0.4 * iterations} iterations and return after ${0.2 * iterations} more. Meanwhile φ2 cannot hold, since the larger region has 7 nodes.`,
    ],
  };
}

function table4(outcomes, { iterations }) {
  const rows = Object.entries(outcomes).map(([name, deployments]) => [
    name,
    deployments.length,
    ...LARGE.services.map((_, service) => deployments.filter((one) => !isUncollocated(one[service])).length),
    deployments.filter((one) => !keepsPhi1(LARGE, DOMAINS)(one)).length,
  ]);
  return {
    title: "CEAS, Table 4: runs with collocation, 275 replicas on 50 nodes",
    columns: ["", "Runs", ...LARGE.services.map((_, service) => `S${service + 1}`), "φ1 broken"],
    rows: [["Paper", 50, ...TABLE_4, 0], ...rows],
    notes: [`The per-component encoding, for at most ${iterations} iterations.`],
  };
}

function comparison(network, outcomes) {
  const rows = Object.entries(outcomes).map(([name, deployments]) => {
    const costs = deployments.map((deployment) => deploymentCost(network, deployment));
    const deviations = deployments.map((deployment) => Math.sqrt(variance(countsOf(network, deployment.flat()))));
    return [
      name,
      deployments.length,
      `${mean(costs).toFixed(4)} ± ${Math.sqrt(variance(costs)).toFixed(4)}`,
      share(deployments, keepsPhi1(network, DOMAINS)),
      share(deployments, keepsPhi2),
      mean(deviations).toFixed(2),
    ];
  });
  return {
    title: `CEAS against the baselines on eq. 4, ${network.domainOf.length} nodes`,
    columns: ["Method", "Runs", "Cost ± σ", "φ1", "φ2", "σ of replicas a node"],
    rows,
    notes: ["Cost is eq. 4 over all nodes, as a multiple of its lower bound, averaged over the services."],
  };
}

function contest(network, { runs, publishedRuns, iterations, rivals }, log) {
  const entrants = [
    ["CEAS, refined", runs, solve(network, REFINED, iterations)],
    ["CEAS, refined, no pheromone", runs, solve(network, { ...REFINED, pheromone: false }, iterations)],
    ["CEAS, as published", publishedRuns, solve(network, PUBLISHED, iterations)],
    // GA_MOCA takes as long as all the others together.
    ...rivals.map(([name, rival]) => [name, name === "GA_MOCA" ? 1 : runs, (random) => rival(network, random)]),
  ];
  return Object.fromEntries(
    entrants.map(([name, count, solver]) => {
      log(`${network.domainOf.length} nodes,`, name);
      return [name, seeded(count, solver)];
    }),
  );
}

const FULL = {
  table3: { runs: 10, iterations: 2500 },
  small: { runs: 10, publishedRuns: 10, iterations: 10_000, rivals: Object.entries(RIVALS) },
  large: { runs: 2, publishedRuns: 5, iterations: 10_000, rivals: Object.entries(RIVALS) },
};
const QUICK_RIVALS = Object.entries(RIVALS).filter(([name]) => name !== "GA_MOCA");
const SHORT = {
  table3: { runs: 1, iterations: 1500 },
  small: { runs: 1, publishedRuns: 1, iterations: 1000, rivals: QUICK_RIVALS },
  large: { runs: 1, publishedRuns: 1, iterations: 50, rivals: QUICK_RIVALS.slice(1) },
};

function largeTables(scale, log) {
  const outcomes = contest(LARGE, scale, log);
  const ours = { "As published": outcomes["CEAS, as published"], Refined: outcomes["CEAS, refined"] };
  return [table4(ours, scale), comparison(LARGE, outcomes)];
}

export async function run({ short, log }) {
  const scale = short ? SHORT : FULL;
  const small = comparison(SMALL, contest(SMALL, scale.small, log));
  return [table3(scale.table3, log), ...largeTables(scale.large, log), small];
}
