import { type Block, tableOf } from "../../base/blocks.js";
import type { SourcedSetting, SourcedValue } from "./sources.js";

const SOURCES = { set: "swarmopt set", label: "its label", config: "the config", snapshot: "the snapshot" };

const sourceOf = ({ source, rule }: SourcedValue): string => `${SOURCES[source]}${rule ? ` (${rule})` : ""}`;

/** Each of a service's settings, and where it comes from. */
export function settingBlocks(settings: readonly SourcedSetting[]): Block[] {
  const rows = settings.map((setting) => [
    `${setting.key}=${setting.value}`,
    sourceOf(setting),
    setting.overrides.map((hidden) => `${hidden.value} from ${sourceOf(hidden)}`).join("; "),
  ]);
  const hides = settings.some(({ overrides }) => overrides.length > 0);
  return tableOf(
    ["SETTING", "FROM", ...(hides ? ["OVERRIDES"] : [])],
    rows.map((row) => row.slice(0, hides ? 3 : 2)),
    ["OVERRIDES"],
  );
}
