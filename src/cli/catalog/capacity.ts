import type { Command } from "../command.js";
import { FORMAT_FLAGS, PLAN_FLAGS } from "../flags.js";

export const CAPACITY_COMMANDS: Command[] = [
  {
    usage: "capacity [service]",
    summary: "Show what survives the loss of a node, what more fits, and when memory or disk runs out",
    positionals: { service: "Answer for this service alone" },
    flags: {
      without: {
        type: "string",
        repeatable: true,
        describe: "Show every service's fate if this node, or each with this LABEL=VALUE, were lost",
      },
      snapshot: { type: "string", describe: "Answer for this snapshot file, without Docker; - is standard input" },
      "time-limit": PLAN_FLAGS["time-limit"]!,
      "detailed-exitcode": { type: "boolean", describe: "Exit with 2 unless the swarm survives every loss shown" },
      "dry-run": { type: "boolean", describe: "Has no effect: capacity changes nothing" },
      ...FORMAT_FLAGS,
    },
    examples: [
      ["capacity", "Ask about every node, zone and service"],
      ["capacity shop_web", "How many more replicas fit, and what each node's loss does to it"],
      ["capacity --without node2 --without node3", "What if both were off at once?"],
    ],
    load: () => import("../commands/capacity.js"),
  },
];
