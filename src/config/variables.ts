import { UserError } from "../base/errors.js";
import { closest, folded } from "../base/text.js";
import { SETTING_KEYS, variableName } from "./keys.js";

/** Read by other parts of swarmopt, or by its stack files. */
const OTHER_KEYS = [
  "config",
  "debug",
  "heartbeatFile",
  "image",
  "etc",
  "revision",
  "agent.token",
  "spans.token",
  "dashboard.token",
];

export type Variable = { origin: string; value: string };

/** The variable for a setting or a flag. As in the file, SWARMOPT_OPTIN is SWARMOPT_OPT_IN. An empty one is unset. */
export function variableFor(key: string, environment: NodeJS.ProcessEnv): Variable | undefined {
  const wanted = folded(variableName(key));
  const [first, ...rest] = ownVariables(environment).filter(({ origin }) => folded(origin) === wanted);
  const rival = rest.find(({ value }) => value !== first?.value);
  if (rival) throw new UserError(`${first!.origin} and ${rival.origin} give one setting two values. Unset one.`);
  return first;
}

function ownVariables(environment: NodeJS.ProcessEnv): Variable[] {
  return Object.keys(environment)
    .filter((origin) => /^swarmopt_/i.test(origin) && environment[origin])
    .map((origin) => ({ origin, value: environment[origin]! }));
}

/**
 * Refuses a variable that is a misspelling of one of ours, or a setting without its section. Any other name is left
 * alone, since scripts use the prefix too.
 */
export function refuseMisspeltVariables(environment: NodeJS.ProcessEnv, flags: readonly string[]): void {
  const known = new Map([...SETTING_KEYS, ...OTHER_KEYS, ...flags].map((key) => [folded(key), key]));
  for (const { origin } of ownVariables(environment)) {
    const name = folded(origin).slice("swarmopt".length);
    if (known.has(name)) continue;
    const candidates = [...known.keys()].filter((each) => each.length > 4 && Math.abs(each.length - name.length) < 3);
    const meant =
      SETTING_KEYS.find((key) => folded(key.split(".").at(-1)!) === name) ??
      known.get(closest(name, candidates, name.length > 8 ? 2 : 1) ?? "");
    if (meant !== undefined)
      throw new UserError(`Unknown variable ${origin}. Did you mean ${variableName(meant)}? Rename it, or unset it.`);
  }
}
