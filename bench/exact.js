// `pack` through the CLI with its default time, against the solver's proof, and against the search without the solver.
import { parseSnapshot } from "../dist/cluster/snapshot-file.js";
import { Placement, placementAfter } from "../dist/cluster/placement.js";
import { scoresOf } from "../dist/cluster/scores.js";
import { settingsSchema } from "../dist/config/settings.js";
import { PLANNER_NAMES } from "../dist/config/sections/plan.js";
import { propose } from "../dist/planners/propose.js";
import { generateCluster } from "./quality/generate.js";
import { planByCli } from "./quality/run-cli.js";

const { timeLimit } = settingsSchema.parse({}).plan;
/** The solver was developed on seeds below 100. */
const CASES = Array.from({ length: 20 }, (_, index) => ({ seed: 301 + index, nodes: 11 + index, seconds: timeLimit }));
const SHORT = [{ seed: 1, nodes: 6, seconds: 0.5 }];

async function rowOf({ seed, nodes, seconds }) {
  const cluster = generateCluster(seed, nodes, "pack");
  const maxMoves = cluster.tasks.length;
  const { plan, elapsed } = planByCli(cluster, { goal: "pack", maxMoves, seconds });
  const snapshot = parseSnapshot(cluster);
  // A list of planners runs the same methods and local search, and never the solver.
  const control = { planner: PLANNER_NAMES.join(), goal: { pack: 1 }, minGain: 0, seed: 1, polish: true };
  const { moves } = await propose(snapshot, { ...control, maxMoves, timeLimit: seconds });
  const [before, without] = [new Placement(snapshot), placementAfter(snapshot, moves)].map(scoresOf);
  return [before.nodesUsed, maxMoves, plan.leastNodes, plan.after.nodesUsed, without.nodesUsed, elapsed.toFixed(1)];
}

export async function run({ short, progress }) {
  const columns = ["Nodes", "Tasks", "Proven least", "auto", "Without the solver", "Seconds"];
  const table = { title: "Nodes left in use by pack", columns, rows: [] };
  for (const each of short ? SHORT : CASES) {
    table.rows.push(await rowOf(each));
    progress(table);
  }
  const atLeast = (column) => table.rows.filter((row) => row[column] === row[2]).length;
  if (table.rows.some(([, , least, ...found]) => found.slice(0, 2).some((nodes) => nodes < least)))
    throw new Error("A plan beat the bound, so the bound is wrong");
  const note = `At the proven least: ${atLeast(3)} of ${table.rows.length}, and ${atLeast(4)} without the solver.`;
  return [{ ...table, notes: [note] }];
}
