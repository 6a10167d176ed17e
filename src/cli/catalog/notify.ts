import type { Command } from "../command.js";
import { FORMAT_FLAGS } from "../flags.js";

export const NOTIFY_COMMANDS: Command[] = [
  {
    usage: "notify <action>",
    summary: "Try the webhooks, or send what is due where no daemon runs",
    positionals: { action: "test or send" },
    flags: FORMAT_FLAGS,
    examples: [
      ["notify test", "Send a test message to each webhook in the config"],
      ["notify send", "From cron: record what has happened, and tell of it"],
    ],
    load: () => import("../commands/notify.js"),
  },
];
