import { isAlias, isCollection, isMap, isPair, isScalar, type Node, type YAMLMap } from "yaml";
import { blockLines, flowEntries, scalarText, type Style } from "./render.js";
import type { Patch } from "./resources.js";
import { entriesOf, type Entry, isEmpty, isMerge, keyText, type Tree, YamlFault } from "./tree.js";

type Splice = { from: number; to: number; text: string };

/** The node whose text comes last in an entry. A block collection's own range takes in the comments after it. */
function lastLeaf(item: unknown): Node {
  if (isPair(item)) return lastLeaf(item.value ?? item.key);
  return isCollection(item) && !item.flow ? lastLeaf(item.items.at(-1)) : (item as Node);
}

/** Turns a patch into changes of ranges of the text, so that every other byte stays. */
class Splicer {
  readonly splices: Splice[] = [];
  private readonly text: string;
  private readonly lineEnd: string;
  private readonly newAnchors = new Map<Node, string>();

  constructor(
    private readonly tree: Tree,
    private readonly sparesAnchors: boolean,
  ) {
    this.text = tree.text;
    this.lineEnd = /\r\n?|\n/.exec(this.text)?.[0] ?? "\n";
  }

  private put(from: number, text: string, to = from): void {
    this.splices.push({ from, to, text });
  }

  private startOfLine(offset: number): number {
    while (offset > 0 && !"\r\n".includes(this.text[offset - 1]!)) offset--;
    return offset;
  }

  private endOfLine(offset: number): number {
    while (offset < this.text.length && !"\r\n".includes(this.text[offset]!)) offset++;
    return offset;
  }

  private indentOf({ key }: Entry): number {
    return this.text.slice(this.startOfLine(key.range![0]), key.range![0] + 1).search(/[^ ]/);
  }

  /** The end of the last line of an entry, before the line break. */
  private endOf(entry: Entry): number {
    const end = lastLeaf(entry).range![1];
    const lineBreak = /\r?\n$|\r$/.exec(this.text.slice(Math.max(0, end - 2), end));
    return lineBreak ? end - lineBreak[0].length : this.endOfLine(end);
  }

  private lines(patch: Patch, indent: number, style: Style): string {
    return blockLines(patch, indent, style)
      .map((line) => this.lineEnd + line)
      .join("");
  }

  /** Where the text after an entry's colon starts. */
  private afterColon({ key }: Entry): number {
    return this.text.indexOf(":", key.range![1]) + 1;
  }

  /** An alias of an inherited mapping. It is given an anchor if it has none, so that later edits of it still count. */
  private aliasOf(entry: Entry, map: YAMLMap, owner: string): string {
    if (map.anchor) return `*${map.anchor}`;
    if (!this.newAnchors.has(map)) {
      const taken = new Set([...this.tree.anchors.keys(), ...this.newAnchors.values()]);
      const stem = `${owner}-${keyText(entry)}`.replace(/[^\w-]/g, "-");
      let name = stem;
      for (let count = 2; taken.has(name); count++) name = `${stem}-${count}`;
      this.newAnchors.set(map, name);
      this.put(this.afterColon(entry), ` &${name}`);
    }
    return `*${this.newAnchors.get(map)}`;
  }

  /** A merge is shallow, so each mapping that the patch replaces must itself merge the one that it hides. */
  private over(map: YAMLMap | undefined, patch: Patch, owner: string): Patch {
    const result: Patch = new Map();
    for (const [key, value] of patch) {
      const entry = this.tree.find(map, key);
      const hidden = this.tree.resolve(entry?.value);
      if (typeof value === "string" || !entry || !isMap(hidden)) {
        result.set(key, value);
        continue;
      }
      const inner = this.over(hidden, value, owner);
      const isAllReplaced = this.tree.keys(hidden).every((each) => inner.has(each));
      result.set(key, isAllReplaced ? inner : new Map([["<<", this.aliasOf(entry, hidden, owner)], ...inner]));
    }
    return result;
  }

  private append(map: YAMLMap, patch: Patch, style: Style): void {
    if (patch.size === 0) return;
    const last = entriesOf(map).at(-1);
    if (!last) return this.put(map.range![0] + 1, ` ${flowEntries(patch, style)} `);
    if (map.flow) return this.put((last.value ?? last.key).range![1], `, ${flowEntries(patch, style)}`);
    const lines = this.lines(patch, this.indentOf(last), style);
    if (!this.endsInOpenText(last)) return this.put(this.endOf(last), lines);
    const previous = entriesOf(map).at(-2);
    if (isMerge(last)) throw this.openTextFault();
    if (previous) return this.put(this.endOf(previous), lines);
    this.put(this.startOfLine(last.key.range![0]), lines.slice(this.lineEnd.length) + this.lineEnd);
  }

  /** To Docker, a line break after a `|` or `>` text that ends the file would become part of that text. */
  private endsInOpenText(entry: Entry): boolean {
    const leaf = lastLeaf(entry);
    return isScalar(leaf) && leaf.type!.startsWith("BLOCK") && this.endOf(entry) === this.text.length;
  }

  private openTextFault(): YamlFault {
    return new YamlFault("The file ends in a block of text with no line break after it", this.text.length);
  }

  /** Turns `key: &a {…}` into `key: { <<: &a {…}, … }`, so that the anchor's other users see no change. */
  private wrap(entry: Entry, map: YAMLMap, patch: Patch, style: Style, owner: string): void {
    const start = this.afterColon(entry);
    const added = this.over(map, patch, map.anchor ?? owner);
    if (map.flow) {
      this.put(start, " { <<:");
      return this.put(map.range![1], `, ${flowEntries(added, style)} }`);
    }
    if (this.endsInOpenText(entry)) throw this.openTextFault();
    const indent = this.indentOf(entriesOf(map)[0]!);
    const end = this.endOf(entry);
    this.put(start, `${this.lineEnd}${" ".repeat(indent)}<<:`);
    for (const { index } of this.text.slice(start, end).matchAll(/[\r\n](?=[^\r\n])/g))
      this.put(start + index + 1, " ".repeat(style.step));
    this.put(end, this.lines(added, indent, style));
  }

  /** Puts a mapping in the place of an alias or of nothing. A comment on that line stays there. */
  private replace(entry: Entry, patch: Patch, isFlow: boolean, style: Style): void {
    const colon = this.afterColon(entry);
    const [from, to] = entry.value?.range ?? [colon, colon];
    const start = this.text.slice(colon, from).trim() === "" ? colon : from;
    if (isFlow) return this.put(start, ` { ${flowEntries(patch, style)} }`, to);
    if (to > from) this.put(start, "", to);
    this.put(this.endOfLine(to), this.lines(patch, this.indentOf(entry) + style.step, style));
  }

  private setScalar({ value: node }: Entry, value: string, style: Style): void {
    const [from, to] = node!.range!;
    const quote = /^["']/.exec(this.text.slice(from, to))?.[0];
    const text = quote ? quote + value + quote : scalarText(value, style);
    if (from < to) return this.put(from, text, to);
    this.put(from, `${this.text[from - 1] === ":" ? " " : ""}${text}${this.text[from] === "#" ? " " : ""}`);
  }

  private isShared(map: YAMLMap, patch: Patch): boolean {
    const replaced = entriesOf(map).filter((entry) => typeof patch.get(keyText(entry) ?? "") === "string");
    return this.tree.isAliased(map) || replaced.some(({ value }) => this.tree.isAliased(value));
  }

  edit(map: YAMLMap, patch: Patch, outer: Style): void {
    const first = entriesOf(map)[0];
    const style = { ...outer, isJson: map.flow && (first ? this.text[first.key.range![0]] === '"' : outer.isJson) };
    const missing: Patch = new Map();
    for (const [key, value] of patch) {
      const entry = this.tree.find(map, key);
      if (!entry || !map.items.includes(entry)) missing.set(key, value);
      else if (typeof value === "string") this.setScalar(entry, value, style);
      else this.editEntry(entry, value, map.flow === true, style);
    }
    const merged = entriesOf(map).find(isMerge)?.value;
    const owner = (isAlias(merged) ? merged.source : merged?.anchor) ?? "shared";
    this.append(map, this.over(map, missing, owner), style);
  }

  private editEntry(entry: Entry, patch: Patch, isFlow: boolean, outer: Style): void {
    const { value } = entry;
    const map = this.tree.resolve(value);
    if (isEmpty(map)) return this.replace(entry, patch, isFlow, outer);
    if (!isMap(map)) throw new YamlFault(`${keyText(entry)} is not a mapping`, entry.key.range![0]);
    if (isAlias(value)) {
      const merged: Patch = new Map([["<<", `*${value.source}`], ...this.over(map, patch, value.source)]);
      return this.replace(entry, merged, isFlow, outer);
    }
    const step = map.flow ? outer.step : this.indentOf(entriesOf(map)[0]!) - this.indentOf(entry);
    const style = { ...outer, step };
    if (this.sparesAnchors && this.isShared(map, patch)) this.wrap(entry, map, patch, style, "shared");
    else this.edit(map, patch, style);
  }
}

/**
 * The text with a patch applied, not yet proven. With `sparesAnchors`, what an alias refers to is left as it is
 * and overridden. Without, it is edited in place, which reads better if its other users override those keys too.
 */
export function spliced(tree: Tree, patch: Patch, sparesAnchors: boolean): string {
  const splicer = new Splicer(tree, sparesAnchors);
  splicer.edit(tree.root as YAMLMap, patch, { step: 2 });
  let result = "";
  let done = 0;
  // The sort is stable, and an inner mapping's lines were put before those of the one around it.
  for (const { from, to, text } of splicer.splices.sort((one, other) => one.from - other.from)) {
    result += tree.text.slice(done, from) + text;
    done = Math.max(done, to);
  }
  return result + tree.text.slice(done);
}
