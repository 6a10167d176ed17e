import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext } from "preact/hooks";
import type { Overview } from "../api.js";
import { addressOf } from "./address.js";

/** The address of each node and service by name, and a pattern for the names that are more than one word. */
export type Directory = { addresses: ReadonlyMap<string, string>; odd?: RegExp };

export const Names = createContext<Directory>({ addresses: new Map() });

/** A name, and the slot after a replica's, but not the full stop that ends a sentence. */
const WORD = /([\w-]+(?:\.[\w-]+)*)/;
/** A service may be named "memory", so in a sentence only what is no plain word is taken for a name. */
const PLAIN = /^[a-z]+$/i;

export function directoryOf(overview: Overview | undefined): Directory {
  const addresses = new Map([
    ...(overview?.services ?? []).map(({ name }) => [name, addressOf("service", name)] as const),
    ...(overview?.nodes ?? []).map(({ hostname }) => [hostname, addressOf("node", hostname)] as const),
  ]);
  const odd = [...addresses.keys()]
    .filter((name) => name.trim() !== "" && WORD.exec(name)?.[0] !== name)
    .sort((a, b) => b.length - a.length)
    .map((name) => name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return { addresses, odd: odd.length > 0 ? new RegExp(`(${odd.join("|")})`) : undefined };
}

/** Cuts `text` at each backtick, but for those within a name: a name must not pass for a command. */
function betweenBackticks(text: string, odd: RegExp | undefined): string[] {
  const parts = [""];
  for (const [index, piece] of (odd ? text.split(odd) : [text]).entries()) {
    const [first, ...rest] = index % 2 === 1 ? [piece] : piece.split("`");
    parts.push(parts.pop()! + first!, ...rest);
  }
  return parts;
}

/** Text written for a terminal. Backticks mark a command, and names become links. `names` are known to be names. */
export function Prose({ text, names = [] }: { text: string; names?: string[] }): VNode {
  const { addresses, odd } = useContext(Names);
  const linked = (word: string): ComponentChildren => {
    const name = addresses.has(word) ? word : word.replace(/\.\d+$/, "");
    const isName = addresses.has(name) && (word === text || !PLAIN.test(word) || names.includes(name));
    return isName ? <a href={addresses.get(name)}>{word}</a> : word;
  };
  const words = (part: string): ComponentChildren =>
    (odd ? part.split(odd) : [part])
      .flatMap((piece, index) => (index % 2 === 1 ? piece : piece.split(WORD)))
      .map(linked);
  return <>{betweenBackticks(text, odd).map((part, index) => (index % 2 === 1 ? <code>{part}</code> : words(part)))}</>;
}
