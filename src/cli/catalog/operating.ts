import type { Command } from "../command.js";
import { FORMAT_FLAGS } from "../flags.js";

export const OPERATING_COMMANDS: Command[] = [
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
