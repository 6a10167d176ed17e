import { resolve } from "node:path";
import { variableName } from "../config/keys.js";
import { DEFAULT_CONFIG, loadSettings, type Override } from "../config/load.js";
import type { Command, Flag, Invocation } from "./command.js";
import { GLOBAL_FLAGS } from "./flags.js";

type Arguments = Record<string, unknown>;

/** A flag's own variable, such as SWARMOPT_MAX_MOVES, and then the flag. */
function overridesOf([name, { setting, repeatable }]: [string, Flag], given: Arguments): Override[] {
  if (setting === undefined) return [];
  const variable = variableName(name);
  const values = [given[name] ?? []].flat() as (string | boolean)[];
  const sources: Override[] = [
    { key: setting, value: process.env[variable] || undefined, origin: variable },
    { key: setting, value: repeatable && values.length > 0 ? values.join(",") : values.at(-1), origin: `--${name}` },
  ];
  return sources.filter(({ value }) => value !== undefined);
}

export function invocationOf(command: Command, given: Arguments): Invocation {
  const texts = (name: string): string[] => [given[name]].flat().filter((value) => typeof value === "string");
  const text = (name: string): string | undefined => texts(name).at(-1);
  const named = text("config") || process.env.SWARMOPT_CONFIG || undefined;
  const configPath = resolve(named ?? DEFAULT_CONFIG);
  const settings = loadSettings({
    configPath,
    configRequired: named !== undefined && !command.createsConfig,
    environment: process.env,
    overrides: Object.entries({ ...GLOBAL_FLAGS, ...command.flags }).flatMap((flag) => overridesOf(flag, given)),
  });
  const format = (text("format") ?? process.env.SWARMOPT_FORMAT)?.toLowerCase() === "json" ? "json" : "table";
  return { settings, configPath, format, text, texts, has: (flag) => given[flag] === true };
}
