import type { Command } from "../command.js";
import { FORMAT_FLAGS, LOG_FLAGS, RESTART_FLAGS, TIMEOUT_FLAGS, YES_FLAGS } from "../flags.js";

export const OPERATING_COMMANDS: Command[] = [
  {
    usage: "drain <node>",
    summary: "Move what can move off a node, and drain it. A service with data there waits for it",
    positionals: { node: "A hostname or id" },
    flags: {
      "dry-run": {
        type: "boolean",
        describe: "Say what would move, what would wait for the node, and what would stop",
      },
      ...YES_FLAGS,
      ...RESTART_FLAGS,
      ...TIMEOUT_FLAGS,
      ...FORMAT_FLAGS,
    },
    examples: [
      ["drain node2 --dry-run", "What if node2 went away?"],
      ["drain node2", "Ask, move, drain. To end it: docker node update --availability active node2"],
    ],
    load: () => import("../commands/drain.js"),
  },
  {
    usage: "top [view]",
    summary: "Show load across the swarm",
    positionals: { view: "nodes, services or tasks [default: nodes]" },
    flags: {
      sort: {
        type: "string",
        choices: ["cpu", "memory", "disk", "network", "throttled", "name"],
        describe: "The order [default: cpu]",
      },
      filter: { type: "string", describe: "Only rows whose name or node holds this text, or fits this pattern" },
      limit: { type: "string", describe: "Only this many rows" },
      watch: { type: "boolean", alias: "w", describe: "Keep it up to date until Ctrl-C" },
      ...FORMAT_FLAGS,
    },
    examples: [
      ["top", "Each node's load"],
      ["top tasks --filter node2 --sort memory --watch", "What fills node2's memory"],
    ],
    load: () => import("../commands/top.js"),
  },
  {
    usage: "explain <service>",
    summary: "Say where a service can run, and why it is pinned or pending",
    positionals: { service: "The service's name" },
    flags: {
      snapshot: { type: "string", describe: "Explain it in this snapshot file, without Docker" },
      ...RESTART_FLAGS,
      ...FORMAT_FLAGS,
    },
    examples: [["explain shop_db", "Every rule that holds it, node by node"]],
    load: () => import("../commands/explain.js"),
  },
  {
    usage: "doctor",
    summary: "Check the set-up, and which services would not survive the loss of a node or zone",
    flags: FORMAT_FLAGS,
    examples: [["doctor", "Each finding with its fix; exits 1 if any is a failure"]],
    load: () => import("../commands/doctor.js"),
  },
  {
    usage: "history",
    summary: "List what happened: deploys, crashes, OOM kills, nodes, and swarmopt's own actions",
    flags: {
      since: { type: "string", describe: "How far back to look [default: 7d]" },
      service: { type: "string", describe: "Only what touched the services that fit this pattern" },
      all: { type: "boolean", describe: "Include the plans that were not carried out, and each crash of a long run" },
      ...FORMAT_FLAGS,
    },
    examples: [["history --since 24h --service 'shop_*'", "What happened to shop today"]],
    load: () => import("../commands/history.js"),
  },
  {
    usage: "demo",
    summary: "Run the daemon and its dashboard on a simulated swarm, without Docker",
    flags: {
      nodes: { type: "string", describe: "The swarm's size [default: 6]" },
      mode: { type: "string", choices: ["apply", "recommend"], describe: "Whether the daemon moves [default: apply]" },
      port: { type: "string", setting: "dashboard.port", describe: "The dashboard's port [default: 7949]" },
      ...LOG_FLAGS,
    },
    examples: [["demo --nodes 100", "Watch a large swarm being kept cool"]],
    load: () => import("../commands/demo.js"),
  },
  {
    usage: "pause",
    summary: "Stop all of swarmopt's action, on every manager",
    flags: {
      for: { type: "string", describe: "Resume by itself after this long, such as 2h" },
      reason: { type: "string", describe: "Shown to whoever meets the pause" },
      ...FORMAT_FLAGS,
    },
    examples: [["pause --for 2h --reason 'database upgrade'", "Hold still for two hours"]],
    load: () => import("../commands/pause.js"),
  },
  {
    usage: "resume",
    summary: "Lift a pause, or a stop after failed moves",
    flags: FORMAT_FLAGS,
    examples: [["resume", "Let the daemon and cron act again"]],
    load: () => import("../commands/resume.js"),
  },
];
