import { parseArgs } from "node:util";
import { UserError } from "../base/errors.js";
import { parseSwitch } from "../base/units.js";
import type { Flag } from "./command.js";

/** A number is left out: in `apply --yes 1` it names a plan. */
const STRAY_VALUE = /^(true|false|yes|no|on|off)$/i;

export function switchValue(origin: string, text: string): boolean {
  const value = parseSwitch(text);
  if (value === undefined) throw new UserError(`${origin} cannot be "${text}": expected true or false.`);
  return value;
}

/**
 * The switches on a command line, by name. yargs is not asked for them, since it reads every value but "true" as
 * false, and drops what follows "--": either would turn a dry run into a real one.
 */
export function switchesIn(words: string[], flags: Record<string, Flag>): Map<string, boolean> {
  const nameOf = (spelling: string): string | undefined =>
    Object.keys(flags).find((name) => name === spelling || flags[name]!.alias === spelling);
  // parseArgs would take -y=no for a group of four letters.
  const args = words.map((word) => word.replace(/^-(?=\w=)/, "--"));
  const switches = new Map<string, boolean>();
  for (const token of parseArgs({ args, strict: false, tokens: true }).tokens) {
    const [word, next] = [words[token.index]!, words[token.index + 1]];
    if (token.kind === "option-terminator" && next !== undefined)
      throw new UserError(`Nothing after "--" is read, so ${next} would be lost. Leave the "--" out.`);
    if (token.kind !== "option") continue;
    if (token.name === "=") throw new UserError(`${word} is unclear. Write each flag apart.`);
    const negated = nameOf(token.name) === undefined && token.name.startsWith("no-");
    const name = nameOf(negated ? token.name.slice(3) : token.name);
    if (name === undefined) continue;
    if (flags[name]!.type !== "boolean") {
      if (negated) throw new UserError(`--${name} takes a value, so there is no --no-${name}. Leave it out.`);
      continue;
    }
    let written = token.value;
    if (written === undefined && next !== undefined && STRAY_VALUE.test(next)) {
      const isTakenByYargs = !negated && /^(true|false)$/.test(next) && /^(--.+|-.)$/.test(word);
      if (!isTakenByYargs) throw new UserError(`"${word} ${next}" is unclear. Write --${name} or --no-${name} alone.`);
      written = next;
    }
    const value = (written === undefined || switchValue(`--${name}`, written)) !== negated;
    if (switches.get(name) === !value) throw new UserError(`--${name} is turned both on and off. Keep one.`);
    switches.set(name, value);
  }
  return switches;
}
