import type { Command } from "../command.js";
import { FORMAT_FLAGS } from "../flags.js";

export const TRAIN_COMMANDS: Command[] = [
  {
    usage: "train",
    summary: "Train the learned policies, and keep what wins on held-out load",
    flags: {
      model: {
        type: "string",
        choices: ["rl", "heat", "alphar", "all"],
        describe:
          "rl plans moves, heat foresees hot nodes from stored history, and alphar sets targets for limits=auto [default: all]",
      },
      seed: { type: "string", describe: "The seed of the training [default: 1, which gives the shipped weights]" },
      "dry-run": { type: "boolean", describe: "Train and compare, but write nothing" },
      out: {
        type: "string",
        describe: "Train rl and alphar on generated load alone, and write the weights to this folder",
      },
      ...FORMAT_FLAGS,
    },
    examples: [
      ["train", "Learn from this swarm's stored history; needs no Docker"],
      ["train --model rl --out weights", "Reproduce the weights that ship with swarmopt"],
    ],
    load: () => import("../commands/train.js"),
  },
];
