import type { Command } from "../command.js";
import { FORMAT_FLAGS, TIMEOUT_FLAGS, YES_FLAGS } from "../flags.js";

export const INSTALL_COMMANDS: Command[] = [
  {
    usage: "uninstall",
    summary: "Reset limits, and remove every label, pause, lease and config of swarmopt's",
    flags: {
      "dry-run": { type: "boolean", describe: "Say what would be removed, and what stays" },
      force: { type: "boolean", describe: "Go on although a daemon runs, or a node still holds limits" },
      ...YES_FLAGS,
      ...TIMEOUT_FLAGS,
      ...FORMAT_FLAGS,
    },
    examples: [
      ["uninstall --dry-run", "What has swarmopt put in this swarm?"],
      ["uninstall", "Ask, and take it all out"],
    ],
    load: () => import("../commands/uninstall.js"),
  },
];
