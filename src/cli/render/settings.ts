import type { SourcedSetting } from "../../control/settings/sources.js";
import { settingBlocks } from "../../control/settings/words.js";
import { renderBlocks } from "./blocks.js";

export const settingsTable = (settings: readonly SourcedSetting[]): string[] => renderBlocks(settingBlocks(settings));
