import { UserError } from "../../base/errors.js";
import { shellWord, suggestion } from "../../base/text.js";
import { expectation, isReadable, READERS, unquoted } from "../../cluster/label-values.js";
import { SERVICE_LABELS, type ServiceKey } from "../../cluster/labels.js";

/** The arguments of `swarmopt set` and `unset`. */

const MOST_CHARACTERS = 1024;

const bare = (word: string): string => word.trim().replace(/^swarmopt\./i, "");
const folded = (key: string): string => key.toLowerCase().replace(/[-_.]/g, "");

/** Takes a key as a label or as a config rule spells it: `swarmopt.cpu-weight`, `cpuWeight`. */
function keyOf(word: string): ServiceKey {
  const name = bare(word);
  const key = SERVICE_LABELS.find((known) => folded(known) === folded(name));
  if (key) return key;
  if (folded(name) === "price")
    throw new UserError("price is a setting of nodes. Give it in a `nodes` rule of the config, or as a node's label.");
  const guess = suggestion(name, SERVICE_LABELS) || ` The keys are ${SERVICE_LABELS.join(", ")}.`;
  throw new UserError(`No setting is named ${name.slice(0, 40) || '""'}.${guess}`);
}

/** Checks every KEY=VALUE, and fails at the first that is wrong. */
export function parseAssignments(words: readonly string[]): Map<ServiceKey, string> {
  const values = new Map<ServiceKey, string>();
  for (const word of words) {
    const [name = "", ...rest] = word.split("=");
    const [key, value] = [keyOf(name), unquoted(rest.join("="))];
    const { expected } = READERS[key];
    if (value === "")
      throw new UserError(`${key} has no value. Write ${key}=VALUE with no spaces, giving ${expected}.`);
    if (value.length > MOST_CHARACTERS)
      throw new UserError(`The value of ${key} is longer than ${MOST_CHARACTERS} characters. Shorten it.`);
    if (!isReadable(key, value))
      throw new UserError(`${key} cannot be ${value.slice(0, 40)}: ${expectation(key, value)}. Nothing was set.`);
    if ((values.get(key) ?? value) !== value) throw new UserError(`${key} is given twice. Give it one value.`);
    values.set(key, value);
  }
  return values;
}

/** `stored` are the keys that the service has, among which may be one of a later release. */
export function parseKeys(words: readonly string[], stored: readonly string[]): string[] {
  return words.map((word) => {
    if (word.includes("="))
      throw new UserError(`unset takes keys without values. Write ${shellWord(word.split("=")[0]!)} alone.`);
    return stored.includes(bare(word)) ? bare(word) : keyOf(word);
  });
}
