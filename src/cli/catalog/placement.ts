import type { Command } from "../command.js";
import { FORMAT_FLAGS, LOG_FLAGS, PLAN_FLAGS, RESTART_FLAGS, TIMEOUT_FLAGS, YES_FLAGS } from "../flags.js";

export const PLACEMENT_COMMANDS: Command[] = [
  {
    usage: "plan",
    summary: "Show how the swarm could be placed better, and store the plan",
    flags: {
      "dry-run": { type: "boolean", describe: "Change nothing and store nothing" },
      snapshot: { type: "string", describe: "Plan for this snapshot file, without Docker; - is standard input" },
      ...PLAN_FLAGS,
      "detailed-exitcode": { type: "boolean", describe: "Exit with 2 when the plan has moves" },
      ...FORMAT_FLAGS,
    },
    examples: [
      ["plan --dry-run", "Look, and change nothing"],
      ["plan --max-moves 3 --allow-restart 'shop_*'", "Plan three moves at most, singletons of shop included"],
    ],
    load: () => import("../commands/plan.js"),
  },
  {
    usage: "apply [plan]",
    summary: "Carry out a plan, one replica at a time",
    positionals: { plan: "A stored plan's number, or a plan file [default: the latest]" },
    flags: {
      "dry-run": { type: "boolean", describe: "Only check that the plan still fits" },
      ...YES_FLAGS,
      ...TIMEOUT_FLAGS,
      ...FORMAT_FLAGS,
    },
    examples: [
      ["apply", "Show the latest plan, ask, and carry it out"],
      ["apply plan.json --yes", "Carry out a file saved from plan --format json"],
    ],
    load: () => import("../commands/apply.js"),
  },
  {
    usage: "rebalance",
    summary: "Plan and apply in one go, within the policy: the command for cron",
    flags: {
      "dry-run": { type: "boolean", describe: "Say what it would do, and change nothing" },
      ...PLAN_FLAGS,
      trigger: { type: "string", setting: "policy.trigger", describe: "auto, hot-or-empty or always" },
      "allow-estimates": { type: "boolean", describe: "Act on thin, stale or estimated data too" },
      yes: { type: "boolean", alias: "y", describe: "Never ask; the policy alone decides, as it does under cron" },
      verbose: { type: "boolean", alias: "v", describe: "Say why there is nothing to do, as it does at a terminal" },
      ...TIMEOUT_FLAGS,
      ...FORMAT_FLAGS,
    },
    examples: [["rebalance", "Relieve hot nodes and refill empty ones"]],
    load: () => import("../commands/rebalance.js"),
  },
  {
    usage: "move <service>",
    summary: "Move one replica, or a service with its data, from one node to another",
    positionals: { service: "The service's name" },
    flags: {
      from: { type: "string", required: true, describe: "The node to take it from: a hostname or id" },
      to: { type: "string", required: true, describe: "The node to put it on" },
      "dry-run": { type: "boolean", describe: "Only check that the move is allowed" },
      "with-data": { type: "boolean", describe: "Take its local volumes along; it is down for some seconds" },
      rate: { type: "string", setting: "data.rate", describe: "The most that the copy sends, such as 25MB/s" },
      "max-downtime": { type: "string", describe: "Give up if it would be down for longer than this, such as 30s" },
      yes: { type: "boolean", alias: "y", describe: "Do not ask first; only a move with data asks" },
      ...RESTART_FLAGS,
      ...TIMEOUT_FLAGS,
      ...FORMAT_FLAGS,
    },
    examples: [
      ["move shop_web --from node1 --to node3", "Replace one replica, and touch no other"],
      ["move shop_db --from node1 --to node3 --with-data", "Copy while it runs, stop, verify, start there"],
    ],
    load: () => import("../commands/move.js"),
  },
  {
    usage: "recover",
    summary: "Finish or undo an interrupted action, and bring kept services back to their data",
    flags: {
      release: {
        type: "string",
        describe: "Stop this service waiting for a drained node, even if it then starts without its data",
      },
      ...TIMEOUT_FLAGS,
      ...FORMAT_FLAGS,
    },
    examples: [["recover", "Works on any manager, and needs no database"]],
    load: () => import("../commands/recover.js"),
  },
  {
    usage: "rollback <service>",
    summary: "Return a service to the deploy before the current one",
    positionals: { service: "The service's name" },
    flags: { yes: { type: "boolean", alias: "y", describe: "Has no effect: rollback never asks" }, ...FORMAT_FLAGS },
    examples: [["rollback shop_web", "What docker service rollback did before the service was moved"]],
    load: () => import("../commands/rollback.js"),
  },
  {
    usage: "snapshot",
    summary: "Print the swarm and its load",
    flags: FORMAT_FLAGS,
    examples: [["snapshot > swarm.json", "Save it for plan --snapshot"]],
    load: () => import("../commands/snapshot.js"),
  },
  {
    usage: "init",
    summary: "Make the config, and the secrets that agents report with",
    flags: FORMAT_FLAGS,
    examples: [["init", "Write /etc/swarmopt, keeping whatever is there"]],
    createsConfig: true,
    load: () => import("../commands/init.js"),
  },
  {
    usage: "daemon",
    summary: "Run the controller on a manager: collect load, and plan on a schedule",
    flags: {
      mode: { type: "string", setting: "daemon.mode", describe: "recommend or apply [default: recommend]" },
      schedule: { type: "string", setting: "daemon.schedule", describe: "When to plan [default: */5 * * * *]" },
      ...PLAN_FLAGS,
      ...LOG_FLAGS,
    },
    examples: [
      ["daemon", "Measure and recommend"],
      ["daemon --mode apply", "Carry the plans out too"],
    ],
    reloads: true,
    load: () => import("../commands/daemon.js"),
  },
  {
    usage: "agent",
    summary: "Measure this node, and report to the managers",
    flags: {
      source: { type: "string", setting: "agent.source", describe: "auto, cgroup or docker-stats [default: auto]" },
      ...LOG_FLAGS,
    },
    examples: [["agent", "Report with the token in /etc/swarmopt/secrets"]],
    load: () => import("../commands/agent.js"),
  },
];
