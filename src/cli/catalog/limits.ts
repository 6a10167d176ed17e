import type { Command } from "../command.js";
import { FORMAT_FLAGS } from "../flags.js";

export const LIMITS_COMMANDS: Command[] = [
  {
    usage: "limits [action] [service]",
    summary: "Show, apply or reset limits on CPU, memory and disk",
    positionals: {
      action: "show, apply or reset [default: show]",
      service: "One service's name [default: all]",
    },
    flags: {
      yes: { type: "boolean", alias: "y", describe: "Has no effect: limits never asks" },
      ...FORMAT_FLAGS,
    },
    examples: [
      ["limits", "Show who is protected, who is held back for whom, and each fixed limit"],
      ["limits reset", "Put every original value back, and keep limits off"],
      ["limits apply", "End a reset, and enforce the fixed limits now"],
    ],
    load: () => import("../commands/limits.js"),
  },
];
