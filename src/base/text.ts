import { distance } from "fastest-levenshtein";
import { isMatch } from "matcher";
import { quote } from "shlex";

/** Controls, line separators, direction marks and invisible spaces. The joiners stay, since scripts and emoji need them. */
const UNSAFE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029\u200b\u2060\ufeff]/gu;

/** Replaces control and direction characters, so that a name from a cluster cannot drive the terminal. */
export function printable(text: string): string {
  return text.replace(UNSAFE, "\ufffd");
}

/** JSON that is safe to show, and parses to the same value. `JSON.stringify` escapes only the C0 controls. */
export function safeJson(value: unknown, indent?: number): string {
  return escapeInJson(JSON.stringify(value, undefined, indent) ?? "null");
}

/** `safeJson` for text that is JSON already, such as a line of the log. */
export function escapeInJson(json: string): string {
  return json.replace(UNSAFE, (character) =>
    character < " " ? character : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export const GARBLED = "holds a character that is not UTF-8. Save the file as UTF-8";

/** Whether text from `readText` was saved in an encoding such as Windows-1252, so that some letters are lost. */
export function isGarbled(text: string): boolean {
  return text.includes("\ufffd");
}

/** One shell word, for commands that the user is invited to paste. */
export function shellWord(text: string): string {
  return quote(text);
}

/** What `maxMoves`, `max-moves` and `MAX_MOVES` have in common. */
export function folded(key: string): string {
  return key.replace(/[-_.\s]/g, "").toLowerCase();
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function percent(share: number): string {
  return `${Math.round(share * 100)}%`;
}

/** Whether `text` fits a pattern in which `*` stands for any run of characters. Case is ignored, as Swarm does. */
export function matchesPattern(pattern: string, text: string): boolean {
  // To the library, a leading "!" negates and a backslash escapes.
  return isMatch(text.normalize(), pattern.normalize().replace(/^!|\\/g, "\\$&"));
}

/** The candidate that `word` is most likely a misspelling of, within `edits` changes. */
export function closest(
  word: string,
  candidates: Iterable<string>,
  edits = Math.min(3, Math.floor(word.length / 4) + 1),
): string | undefined {
  let best: string | undefined;
  let least = edits + 1;
  for (const candidate of candidates) {
    if (Math.abs(candidate.length - word.length) >= least) continue;
    const changes = distance(word.toLowerCase(), candidate.toLowerCase());
    if (changes < least) [best, least] = [candidate, changes];
  }
  return best;
}

/** " Did you mean X?", or nothing. */
export function suggestion(word: string, candidates: Iterable<string>): string {
  const all = [...candidates];
  // People often leave the stack off a service's name.
  const guess = all.find((candidate) => candidate.endsWith(`_${word}`)) ?? closest(word, all);
  return guess === undefined ? "" : ` Did you mean ${guess}?`;
}

/** "a, b, c and 4 more". */
export function nameList(names: readonly string[], most = 5): string {
  const shown = names.slice(0, most).join(", ");
  return names.length > most ? `${shown} and ${names.length - most} more` : shown;
}
