import type { Flag } from "./command.js";

type Flags = Record<string, Flag>;

export const GLOBAL_FLAGS: Flags = {
  config: { type: "string", describe: "The YAML config [default: /etc/swarmopt/config.yaml]" },
  "data-dir": { type: "string", setting: "dataDir", describe: "The folder of the database" },
};

export const FORMAT_FLAGS: Flags = {
  format: { type: "string", choices: ["table", "json"], describe: "How to print the result" },
};

export const YES_FLAGS: Flags = { yes: { type: "boolean", alias: "y", describe: "Do not ask first" } };

export const LOG_FLAGS: Flags = {
  "log-level": { type: "string", setting: "logLevel", describe: "debug, info, warn or error" },
};

export const TIMEOUT_FLAGS: Flags = {
  timeout: { type: "string", setting: "move.timeout", describe: "How long a replacement may take [default: 5m]" },
};

export const RESTART_FLAGS: Flags = {
  "allow-restart": {
    type: "string",
    repeatable: true,
    setting: "plan.allowRestart",
    describe: "Let stop-first services with one replica that match this pattern be down briefly to move",
  },
};

/** Spelled out, so that `--help` need not load the config's schemas. A test holds them to the real lists. */
export const PLANNER_COMPLETIONS = ["auto", "aco", "rl", "ceas", "genetic"];
export const GOAL_COMPLETIONS = ["balance", "traffic", "pack", "reliability", "cost"];

export const PLAN_FLAGS: Flags = {
  planner: {
    type: "string",
    setting: "plan.planner",
    completions: PLANNER_COMPLETIONS,
    describe: "auto, aco, rl, ceas, genetic, or several such as rl,aco [default: auto]",
  },
  goal: {
    type: "string",
    setting: "plan.goal",
    completions: GOAL_COMPLETIONS,
    describe: "balance, traffic, pack, reliability, cost, or a mix such as balance=2,traffic=1 [default: balance]",
  },
  "max-moves": { type: "string", setting: "plan.maxMoves", describe: "The most moves in a plan [default: 10]" },
  "min-gain": {
    type: "string",
    setting: "plan.minGain",
    describe: "The share of the objective that each move must buy, on average [default: 0.005, less beyond 20 nodes]",
  },
  "time-limit": { type: "string", setting: "plan.timeLimit", describe: "Seconds to search for at most [default: 5]" },
  seed: { type: "string", setting: "plan.seed", describe: "The seed of the search [default: 1]" },
  iterations: {
    type: "string",
    setting: "plan.iterations",
    describe: "Search for this many iterations, which makes the plan repeatable",
  },
  polish: { type: "boolean", setting: "plan.polish", describe: "Improve by local search; --no-polish turns it off" },
  ...RESTART_FLAGS,
};
