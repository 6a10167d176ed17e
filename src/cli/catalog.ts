import { CAPACITY_COMMANDS } from "./catalog/capacity.js";
import { COMPARE_COMMANDS } from "./catalog/compare.js";
import { DATA_COMMANDS } from "./catalog/data.js";
import { INSTALL_COMMANDS } from "./catalog/install.js";
import { LIMITS_COMMANDS } from "./catalog/limits.js";
import { MAINTAIN_COMMANDS } from "./catalog/maintain.js";
import { NOTIFY_COMMANDS } from "./catalog/notify.js";
import { OPERATING_COMMANDS } from "./catalog/operating.js";
import { PLACEMENT_COMMANDS } from "./catalog/placement.js";
import { SETTINGS_COMMANDS } from "./catalog/settings.js";
import { SIZE_COMMANDS } from "./catalog/size.js";
import { TRACES_COMMANDS } from "./catalog/traces.js";
import { TRAIN_COMMANDS } from "./catalog/train.js";
import type { Command } from "./command.js";

export const COMMANDS: Command[] = [
  ...PLACEMENT_COMMANDS,
  ...DATA_COMMANDS,
  ...MAINTAIN_COMMANDS,
  ...SIZE_COMMANDS,
  ...CAPACITY_COMMANDS,
  ...OPERATING_COMMANDS,
  ...NOTIFY_COMMANDS,
  ...SETTINGS_COMMANDS,
  ...TRAIN_COMMANDS,
  ...COMPARE_COMMANDS,
  ...LIMITS_COMMANDS,
  ...TRACES_COMMANDS,
  ...INSTALL_COMMANDS,
];
