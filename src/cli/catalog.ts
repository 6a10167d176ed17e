import { COMPARE_COMMANDS } from "./catalog/compare.js";
import { INSTALL_COMMANDS } from "./catalog/install.js";
import { LIMITS_COMMANDS } from "./catalog/limits.js";
import { OPERATING_COMMANDS } from "./catalog/operating.js";
import { PLACEMENT_COMMANDS } from "./catalog/placement.js";
import { SETTINGS_COMMANDS } from "./catalog/settings.js";
import { TRACES_COMMANDS } from "./catalog/traces.js";
import { TRAIN_COMMANDS } from "./catalog/train.js";
import type { Command } from "./command.js";

export const COMMANDS: Command[] = [
  ...PLACEMENT_COMMANDS,
  ...OPERATING_COMMANDS,
  ...SETTINGS_COMMANDS,
  ...TRAIN_COMMANDS,
  ...COMPARE_COMMANDS,
  ...LIMITS_COMMANDS,
  ...TRACES_COMMANDS,
  ...INSTALL_COMMANDS,
];
