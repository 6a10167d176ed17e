// The Q-learning paper's Table I and its four-node run, with the whole-placement network and eq. 4's reciprocal.
import { mean, sum } from "../dist/base/collections.js";
import { Random } from "../dist/base/random.js";
import { parseSnapshot } from "../dist/cluster/snapshot-file.js";
import { Draft } from "../dist/planners/model/draft.js";
import { Problem } from "../dist/planners/model/problem.js";
import { locationsOf, stateValue } from "../dist/planners/rl/paper.js";
import { loadRlModel, rlPlanner } from "../dist/planners/rl/planner.js";
import { PlacementLearner } from "../dist/planners/rl/whole-placement.js";

const TABLE_I = { loads: [0.1, 0.2, 0.3], values: [0.93, 0.97, 1.0, 1.01, 1.01, 1.0, 0.97, 0.93] };
const NODES = 4;
const WINDOW = 3;
const JITTER = 0.1;

function nodeLoads(loads, locations, nodes) {
  const totals = Array(nodes).fill(0);
  locations.forEach((node, container) => (totals[node] += loads[container]));
  return totals;
}

/** `measure` gives each container's load, afresh for each row of the window. */
function learnerFor(nodes, containers, measure, random) {
  const place = (locations) => {
    const window = Array.from({ length: WINDOW }, measure);
    const metrics = [].concat(...window, ...window.map((loads) => nodeLoads(loads, locations, nodes)));
    return { value: stateValue(nodeLoads(window.at(-1), locations, nodes)), metrics };
  };
  return new PlacementLearner({ nodes, containers, place }, random);
}

function tableOne() {
  const { loads, values } = TABLE_I;
  const learner = learnerFor(2, loads.length, () => loads, new Random(1));
  learner.learn();
  const rows = values.map((printed, state) => {
    const locations = locationsOf(state, 2, loads.length);
    const on = (node) => [...loads.keys()].filter((container) => locations[container] === node).join(", ") || "–";
    const value = stateValue(nodeLoads(loads, locations, 2));
    return [state, on(0), on(1), printed.toFixed(2), value.toFixed(2), (1 / value).toFixed(2), learner.choose(state)];
  });
  return {
    title: "Q-learning, Table I: three containers on two nodes",
    columns: ["State", "Node 0", "Node 1", "Paper", "Ours", "Eq. 4 as printed", "The network goes to"],
    rows,
    notes: ["States 3 and 4 are the best. Eq. 4 as printed ranks them last; the paper's table is its reciprocal."],
  };
}

/** Where the product's planner, with its rules and its own objective, puts the same containers. */
function plannedLocations(levels, model, random) {
  const snapshot = parseSnapshot({
    version: 1,
    nodes: Array.from({ length: NODES }, (_, node) => ({ id: `n${node}`, cpu: 1, memory: 2 ** 30 })),
    services: levels.map((_, index) => ({ name: `s${index}`, updateOrder: "start-first" })),
    tasks: levels.map((level, index) => ({
      id: `t${index}`,
      service: `s${index}`,
      node: "n0",
      cpu: 0,
      memory: Math.round(level * 2 ** 30),
    })),
  });
  const draft = new Draft(new Problem(snapshot), { goal: { balance: 1 }, maxMoves: levels.length, minGain: 0 });
  draft.load(rlPlanner(model)(draft, random, { deadline: Infinity, iterations: 3 }));
  return [...draft.layout.at];
}

function fourNodeRun(containers, seed, model) {
  const random = new Random(seed);
  const sizes = Array.from({ length: containers }, () => 1 + 3 * random.next());
  const levels = sizes.map((size) => (0.8 * size) / sum(sizes));
  const measure = () => levels.map((level) => level * (1 + JITTER * (2 * random.next() - 1)));
  const valueAt = (locations) => stateValue(nodeLoads(levels, locations, NODES));
  const valueOf = (action) => valueAt(locationsOf(action, NODES, containers));
  const learner = learnerFor(NODES, containers, measure, random);
  const untrained = valueOf(learner.choose(0));
  learner.learn();
  const chosen = locationsOf(learner.choose(0), NODES, containers);
  const overlapping = nodeLoads(levels, chosen, NODES).with(0, sum(levels));
  return {
    before: valueOf(0),
    during: stateValue(overlapping),
    after: valueAt(chosen),
    best: Math.max(...Array.from({ length: NODES ** containers }, (_, action) => valueOf(action))),
    untrained,
    planner: valueAt(plannedLocations(levels, model, random)),
  };
}

function fourNodes(experiments, log) {
  const model = loadRlModel();
  const rows = experiments.map(({ containers, runs }) => {
    log(`${containers} containers`);
    const results = Array.from({ length: runs }, (_, run) => fourNodeRun(containers, run + 1, model));
    const level = (key) => mean(results.map((result) => result[key])).toFixed(3);
    const share = (key) => `${(100 * mean(results.map((r) => (r[key] - r.before) / (r.best - r.before)))).toFixed(1)}%`;
    const levels = ["before", "during", "after", "best"].map(level);
    return [`${containers} containers, ${runs} runs`, ...levels, ...["after", "untrained", "planner"].map(share)];
  });
  return {
    title: "Q-learning, the four-node run: memory that starts on one node",
    columns: ["Run", "S before", "S while moving", "S after", "Best S", "Gain reached", "Untrained", "Planner rl"],
    rows: [["Paper, Fig. 8", "low", "a peak", "higher than before", "–", "–", "–", "–"], ...rows],
    notes: [
      "Simulated. The paper's text gives no figures and no number of containers, so only the shape can be compared. " +
        "Containers of random size fill 80% of one node, and each reading varies by 10%. While they move, both " +
        "copies hold memory. The best S is found by trying every placement; the last three columns are shares of its gain.",
    ],
  };
}

export async function run({ short, log }) {
  const experiments = short
    ? [{ containers: 4, runs: 2 }]
    : [
        { containers: 4, runs: 10 },
        { containers: 5, runs: 3 },
      ];
  return [tableOne(), fourNodes(experiments, log)];
}
