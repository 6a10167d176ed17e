import { UserError } from "../base/errors.js";
import { DEFAULT_CONFIG, loadSettings, type Override } from "../config/load.js";
import { userPath } from "../config/paths.js";
import { refuseMisspeltVariables, variableFor } from "../config/variables.js";
import { COMMANDS } from "./catalog.js";
import type { Command, Flag, Invocation } from "./command.js";
import { GLOBAL_FLAGS } from "./flags.js";
import { switchesIn, switchValue } from "./switches.js";

type Arguments = Record<string, unknown>;

/** What changes nothing, and so keeps the promise of SWARMOPT_DRY_RUN without having the flag. */
const ONLY_READS = /^(top|explain|doctor|history|snapshot|compare|demo|traces|limits|limits show)$/i;

/** A flag's own variable, such as SWARMOPT_MAX_MOVES, and then the flag. */
function overridesOf(name: string, { setting, repeatable }: Flag, values: (string | boolean)[]): Override[] {
  if (setting === undefined) return [];
  const variable = variableFor(name, process.env);
  const value = repeatable ? values.join(",") : values.at(-1);
  return [
    ...(variable ? [{ key: setting, ...variable }] : []),
    ...(values.length > 0 ? [{ key: setting, value, origin: `--${name}` }] : []),
  ];
}

function switchVariable(name: string): boolean {
  const variable = variableFor(name, process.env);
  return variable !== undefined && switchValue(variable.origin, variable.value);
}

function refuseDryRunVariable(command: Command, action: string | undefined): void {
  const called = `${command.usage.split(" ")[0]} ${action ?? ""}`.trim();
  if (!ONLY_READS.test(called) && switchVariable("dry-run"))
    throw new UserError(`SWARMOPT_DRY_RUN is set, but \`swarmopt ${called}\` has no dry run. Unset it to go ahead.`);
}

function formatOf(flag: string | undefined): Invocation["format"] {
  const format = (flag ?? variableFor("format", process.env)?.value ?? "table").trim().toLowerCase();
  if (format === "table" || format === "json") return format;
  throw new UserError(`SWARMOPT_FORMAT cannot be "${format}": expected one of table, json.`);
}

export function invocationOf(command: Command, given: Arguments, words: string[]): Invocation {
  const flags = { ...GLOBAL_FLAGS, ...command.flags };
  const texts = (name: string): string[] => [given[name]].flat().filter((value) => typeof value === "string");
  const text = (name: string): string | undefined => texts(name).at(-1);
  const switches = switchesIn(words, flags);
  const turnedOn = Object.keys(flags).filter(
    (name) => flags[name]!.type === "boolean" && (switches.get(name) ?? switchVariable(name)),
  );
  refuseMisspeltVariables(
    process.env,
    COMMANDS.flatMap((each) => Object.keys(each.flags ?? {})),
  );
  if (!flags["dry-run"]) refuseDryRunVariable(command, text("action"));

  const named = text("config") || variableFor("config", process.env)?.value;
  const configPath = userPath(named ?? DEFAULT_CONFIG);
  const settings = loadSettings({
    configPath,
    configRequired: named !== undefined && !command.createsConfig,
    environment: process.env,
    overrides: Object.entries(flags).flatMap(([name, flag]) =>
      overridesOf(name, flag, switches.has(name) ? [switches.get(name)!] : texts(name)),
    ),
  });
  return {
    settings,
    configPath,
    format: formatOf(text("format")),
    text,
    texts,
    has: (flag) => turnedOn.includes(flag),
  };
}
