import type { Command } from "../command.js";
import { FORMAT_FLAGS, PLAN_FLAGS, PLANNER_COMPLETIONS } from "../flags.js";

export const COMPARE_COMMANDS: Command[] = [
  {
    usage: "compare [trace]",
    summary: "Replay load under each planner, and compare overload, imbalance and moves",
    positionals: { trace: "A CSV file of load, gzipped or not [default: the stored history]" },
    flags: {
      planner: {
        type: "string",
        completions: PLANNER_COMPLETIONS,
        describe: "The planners to replay, with commas between [default: all]",
      },
      report: { type: "string", describe: "Where to write the HTML report, or none [default: swarmopt-compare.html]" },
      last: { type: "string", describe: "Replay only this much of the end, such as 2d [default: all]" },
      nodes: { type: "string", describe: "For a trace: how many nodes [default: one for 15 replicas, from 3 to 20]" },
      replicas: { type: "string", describe: "For a trace: a sample of so many replicas [default: 15 a node at most]" },
      "cpu-peak": { type: "string", describe: "For a trace: the whole swarm's highest CPU use [default: 80%]" },
      "memory-peak": { type: "string", describe: "For a trace: the whole swarm's highest memory use [default: 60%]" },
      step: { type: "string", describe: "For a trace: the time between samples [default: as their titles say, or 5m]" },
      trigger: { type: "string", setting: "policy.trigger", describe: "auto, hot-or-empty or always" },
      "max-moves": PLAN_FLAGS["max-moves"]!,
      seed: { type: "string", setting: "plan.seed", describe: "Seeds the sample, placement and search [default: 1]" },
      iterations: { type: "string", setting: "plan.iterations", describe: "The length of each search [default: 3]" },
      polish: PLAN_FLAGS.polish!,
      ...FORMAT_FLAGS,
    },
    examples: [
      ["compare --last 2d", "What each planner would have made of this swarm's last two days"],
      ["compare load.csv --nodes 10 --planner aco,rl", "Replay a trace on ten nodes"],
    ],
    load: () => import("../commands/compare.js"),
  },
];
