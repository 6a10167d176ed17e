import type { Command } from "../command.js";
import { FORMAT_FLAGS, TIMEOUT_FLAGS, YES_FLAGS } from "../flags.js";

export const INSTALL_COMMANDS: Command[] = [
  {
    usage: "install",
    summary: "Start the daemon here and an agent on every other node, or upgrade them",
    flags: {
      "dry-run": { type: "boolean", describe: "Say what would be done" },
      "rotate-secrets": { type: "boolean", describe: "Replace this manager's certificate and tokens" },
      wait: {
        type: "string",
        describe: "How long to wait for the nodes [default: 40s, and up to 5m more for one that pulls the image]",
      },
      ...YES_FLAGS,
      ...FORMAT_FLAGS,
    },
    examples: [
      ["install", "Ask, set everything up, and wait for every node"],
      ["install --dry-run", "What would it do?"],
      ["install --rotate-secrets", "Change the secrets, with no gap in the data"],
    ],
    createsConfig: true,
    load: () => import("../commands/install.js"),
  },
  {
    usage: "uninstall",
    summary: "Reset limits, stop the daemon and the agents, and remove all that swarmopt put in the swarm",
    flags: {
      "dry-run": { type: "boolean", describe: "Say what would be removed, and what stays" },
      purge: { type: "boolean", describe: "Delete this manager's history, config and secrets too" },
      force: { type: "boolean", describe: "Go on although a daemon runs, or a node still holds limits" },
      ...YES_FLAGS,
      ...TIMEOUT_FLAGS,
      ...FORMAT_FLAGS,
    },
    examples: [
      ["uninstall --dry-run", "What has swarmopt put in this swarm?"],
      ["uninstall", "Ask, and take it all out"],
      ["uninstall --purge", "The same, and delete the history, the config and the secrets"],
    ],
    load: () => import("../commands/uninstall.js"),
  },
];
