import type { Command } from "../command.js";
import { FORMAT_FLAGS, YES_FLAGS } from "../flags.js";

export const DATA_COMMANDS: Command[] = [
  {
    usage: "data [action] [names..]",
    summary: "Show where each service's data is, or keep services with it",
    positionals: {
      action: "list, keep, release or prune [default: list]",
      names: "Services, stacks or volumes [default: all]",
    },
    flags: {
      "dry-run": { type: "boolean", describe: "Say what keep, release or prune would do, and change nothing" },
      ...YES_FLAGS,
      ...FORMAT_FLAGS,
    },
    examples: [
      ["data", "Each volume's node and size, and whether a deploy could lose it"],
      ["data keep", "Tie every service to the node that has its data"],
      ["data release shop_db", "Undo that for one service"],
      ["data prune shop_db", "Delete the copies that its moves have left"],
    ],
    load: () => import("../commands/data.js"),
  },
];
