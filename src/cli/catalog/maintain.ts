import type { Command } from "../command.js";
import { FORMAT_FLAGS, RESTART_FLAGS, TIMEOUT_FLAGS, YES_FLAGS } from "../flags.js";

export const MAINTAIN_COMMANDS: Command[] = [
  {
    usage: "maintain [node]",
    summary: "Make a node safe to switch off, bring it back, or patch every node in turn",
    positionals: { node: "A hostname or id [default: list the nodes in maintenance]" },
    flags: {
      done: { type: "boolean", describe: "Bring the node back and refill it; with --all, also give up a stopped run" },
      all: {
        type: "boolean",
        describe: "Every node in turn, workers first and the leader last; resumes a stopped run",
      },
      run: {
        type: "string",
        describe:
          "A shell command to run here while the node is drained. It gets SWARMOPT_NODE_NAME, SWARMOPT_NODE_ID and SWARMOPT_NODE_ADDRESS",
      },
      "with-data": { type: "boolean", describe: "Move services with local data too, rather than let them wait" },
      rate: { type: "string", setting: "data.rate", describe: "The most that a copy of data sends, such as 25MB/s" },
      skip: { type: "string", repeatable: true, describe: "With --all, leave this node out" },
      "run-timeout": { type: "string", describe: "How long the command may take [default: 1h]" },
      "wait-down": {
        type: "string",
        describe: "How long after the command the node may yet go down; 0 if it reboots nothing [default: 90s]",
      },
      "wait-up": { type: "string", describe: "How long the node may take to come up [default: 20m]" },
      "stay-up": { type: "string", describe: "How long it must stay up before it takes tasks [default: 30s]" },
      "allow-quorum-loss": { type: "boolean", describe: "Take down the only manager, or one of two" },
      "allow-overload": { type: "boolean", describe: "Go on although the other nodes lack room" },
      "dry-run": { type: "boolean", describe: "Say what would happen, and change nothing" },
      ...YES_FLAGS,
      ...RESTART_FLAGS,
      ...TIMEOUT_FLAGS,
      ...FORMAT_FLAGS,
    },
    examples: [
      ["maintain node2", "Check quorum and room, move what can move, and drain it"],
      ["maintain node2 --done", "Make it active, and move replicas back"],
      [`maintain --all --run 'ssh "root@$SWARMOPT_NODE_ADDRESS" reboot'`, "Reboot every node, one at a time"],
    ],
    load: () => import("../commands/maintain.js"),
  },
];
