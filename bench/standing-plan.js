// How much of a plan that is only recommended survives to the next round, with and without the last round's pheromones.
import { mean } from "../dist/base/collections.js";
import { Random } from "../dist/base/random.js";
import { parseSnapshot } from "../dist/cluster/snapshot-file.js";
import { PheromoneMemory } from "../dist/planners/pheromones.js";
import { proposeNow } from "../dist/planners/propose-now.js";
import { generateCluster } from "./quality/generate.js";

/** From round to round, each service's load is off by this share, as a standard deviation. */
const NOISE = 0.02;
const WAYS = [
  { planner: "aco", polish: false },
  { planner: "ceas", polish: false },
  { planner: "auto", polish: true },
];

function shaken(snapshot, random) {
  const factors = new Map(snapshot.services.map(({ name }) => [name, 1 + NOISE * random.normal()]));
  return { ...snapshot, tasks: snapshot.tasks.map((task) => ({ ...task, cpu: task.cpu * factors.get(task.service) })) };
}

async function play(seed, rounds, way, propose) {
  const [snapshot, random] = [parseSnapshot(generateCluster(seed, 20, "balance")), new Random(seed)];
  const options = {
    ...way,
    goal: { balance: 1 },
    maxMoves: 10,
    minGain: 0.005,
    timeLimit: 600,
    iterations: 5,
    seed: 1,
  };
  const plans = [];
  while (plans.length < rounds) plans.push(await propose(shaken(snapshot, random), options));
  const serviceOf = new Map(snapshot.tasks.map(({ id, service }) => [id, service]));
  const keys = plans.map(({ moves }) => moves.map(({ task, from, to }) => `${serviceOf.get(task)} ${from} ${to}`));
  const kept = keys.slice(1).map((moves, round) => mean(moves.map((move) => Number(keys[round].includes(move)))));
  return { kept: mean(kept), gain: mean(plans.map(({ methods: [{ raw, polished = raw }] }) => 1 - polished)) };
}

export async function run({ short }) {
  const [seeds, rounds] = short ? [[1], 2] : [[1, 2, 3, 4, 5, 6], 10];
  const rows = [];
  for (const way of WAYS) {
    const cells = [];
    for (const remembers of [true, false]) {
      const runs = [];
      for (const seed of seeds)
        runs.push(await play(seed, rounds, way, remembers ? new PheromoneMemory().around(proposeNow) : proposeNow));
      cells.push(...["kept", "gain"].map((key) => `${(100 * mean(runs.map((each) => each[key]))).toFixed(1)}%`));
    }
    rows.push([way.polish ? way.planner : `${way.planner}, raw`, ...cells]);
  }
  const columns = ["Planner", "Moves kept", "Gain", "Moves kept, starting afresh", "Gain, starting afresh"];
  return [{ title: "A standing plan from round to round", columns, rows }];
}
