import { COMPARE_COMMANDS } from "./catalog/compare.js";
import { INSTALL_COMMANDS } from "./catalog/install.js";
import { LIMITS_COMMANDS } from "./catalog/limits.js";
import { OPERATING_COMMANDS } from "./catalog/operating.js";
import { PLACEMENT_COMMANDS } from "./catalog/placement.js";
import { TRACES_COMMANDS } from "./catalog/traces.js";
import { TRAIN_COMMANDS } from "./catalog/train.js";
import type { Command } from "./command.js";

/** The agent gives signs of life to systemd and to the image's health check, as the daemon does in `runReloading`. */
function withWatchdog(command: Command): Command {
  if (command.usage !== "agent") return command;
  const load: Command["load"] = async () => {
    (await import("../control/systemd.js")).feedWatchdog();
    return command.load();
  };
  return { ...command, load };
}

export const COMMANDS: Command[] = [
  ...PLACEMENT_COMMANDS.map(withWatchdog),
  ...OPERATING_COMMANDS,
  ...TRAIN_COMMANDS,
  ...COMPARE_COMMANDS,
  ...LIMITS_COMMANDS,
  ...TRACES_COMMANDS,
  ...INSTALL_COMMANDS,
];
