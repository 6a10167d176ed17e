import type { Command, Flag } from "../command.js";
import { FORMAT_FLAGS } from "../flags.js";

const FLAGS: Record<string, Flag> = {
  "dry-run": { type: "boolean", describe: "Check it and show the result, but store nothing" },
  yes: { type: "boolean", alias: "y", describe: "Has no effect: it never asks" },
  ...FORMAT_FLAGS,
};

export const SETTINGS_COMMANDS: Command[] = [
  {
    usage: "set [service] [settings..]",
    summary: "Give a service settings that restart nothing and outlast a deploy",
    positionals: {
      service: "The service's name [default: list what is set for every service]",
      settings:
        "KEY=VALUE, with a label's key: enable, move, ignore-mounts, together, apart, prefer, cpuset, cpu-weight, memory-soft, io.read-bps, io.write-bps, limits or slo",
    },
    flags: FLAGS,
    examples: [
      ["set shop_db cpuset=1 move=never", "Keep it on CPU 1, and never move it"],
      ["set shop_reports move=restart", "Let its only replica be down briefly to move"],
      ["set shop_web move=overlap", "Let it move by starting the new task before the old one stops"],
      ["set shop_db", "Show its settings, and where each comes from"],
    ],
    load: () => import("../commands/set.js"),
  },
  {
    usage: "unset <service> <keys..>",
    summary: "Remove settings that `set` stored",
    positionals: { service: "The service's name, even if it is gone", keys: "The keys to remove" },
    flags: FLAGS,
    examples: [["unset shop_db cpuset move", "Go back to its labels and the config's rules"]],
    load: () => import("../commands/unset.js"),
  },
];
